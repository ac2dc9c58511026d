# UNTESTED: this file has never been built.
#
# One image serves every benchmark:
#   docker build -f docker/Dockerfile -t mjgym .
#   docker run --rm -p 127.0.0.1:7448:7448 mjgym --config_path=benchmarks/configs/metaworld.yaml
#
# LIBERO downloads its assets on first use. Keep them with -v mjgym-cache:/cache.

FROM node:20-bookworm AS build
RUN apt-get update && apt-get install -y --no-install-recommends python3-pip && rm -rf /var/lib/apt/lists/*
WORKDIR /mjgym
COPY .npmrc binding.gyp package.json package-lock.json tsconfig*.json wheels.lock.json ./
COPY scripts scripts
COPY native native
COPY lib lib
COPY benchmarks/configs benchmarks/configs
RUN npm ci --ignore-scripts && npm run setup && npm prune --omit=dev --ignore-scripts

FROM node:20-bookworm-slim
WORKDIR /mjgym
COPY --from=build /mjgym/package.json ./
COPY --from=build /mjgym/node_modules node_modules
COPY --from=build /mjgym/prebuilds prebuilds
COPY --from=build /mjgym/assets assets
COPY --from=build /mjgym/dist dist
COPY --from=build /mjgym/benchmarks benchmarks
RUN install -d -o node /cache
ENV MJGYM_CACHE=/cache
USER node
EXPOSE 7448
# The protocol has no authentication: publish the port on 127.0.0.1, or give --zenoh.config_file.
ENTRYPOINT ["node", "dist/cli/mjgym.js", "serve", "--zenoh.listen_endpoints=[tcp/0.0.0.0:7448]"]
CMD ["--config_path=benchmarks/configs/metaworld.yaml"]
