deployment: envhub
sim:
  type: metaworld_rl
  task: mt10
zenoh:
  listen_endpoints: [tcp/127.0.0.1:7448]
max_envs: 32
max_sessions: 1
