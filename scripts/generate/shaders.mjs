// Embeds the GPU renderer's GLSL files in a C++ include: `setup.glsl` becomes `kSetupSource`.
import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { ROOT } from '../setup/paths.mjs';
import { listFiles, writeIfChanged } from '../setup/steps.mjs';

export function embedShaders() {
  const definitions = listFiles('native/render/gpu/shaders').map((path) => {
    const name = basename(path, '.glsl').replace(/^./, (letter) => letter.toUpperCase());
    return `constexpr const char* k${name}Source = R"glsl(${readFileSync(join(ROOT, path), 'utf8')})glsl";\n`;
  });
  writeIfChanged('native/render/gpu/generated/shaders.inc', definitions.join(''));
}
