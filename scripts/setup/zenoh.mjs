// Fetches zenoh-c from conda-forge. The conda client is py-rattler, so the user needs only pip.
import { execFileSync } from 'node:child_process';
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { CACHE, PLATFORM, ROOT } from './paths.mjs';

const LOCK = JSON.parse(readFileSync(new URL('zenoh.lock.json', import.meta.url), 'utf8'));

const DOWNLOAD_SCRIPT = `
import asyncio, os, sys
from rattler import Channel, Client
from rattler.package_streaming import download_and_extract
channel, file, directory, sha256 = sys.argv[1:]
url = Channel(channel).base_url + file
found, _ = asyncio.run(download_and_extract(Client(), url, directory, bytes.fromhex(sha256)))
if found.hex() != sha256:
    sys.exit(f"{url} has SHA-256 {found.hex()}, but the lock file says {sha256}")
os._exit(0)  # rattler's threads can crash the interpreter while it shuts down
`;

// Unpacks in a temporary directory, so that an interrupted download is never treated as complete.
function downloadPackage({ client, package: conda }, destination, python) {
  mkdirSync(CACHE, { recursive: true });
  const temporaryDirectory = mkdtempSync(join(CACHE, 'zenoh-download-'));
  const [requirements, site, packageDirectory] = ['requirements.txt', 'site', 'package'].map((name) =>
    join(temporaryDirectory, name),
  );
  const options = {
    stdio: ['ignore', 'ignore', 'inherit'],
    env: { ...process.env, PYTHONPATH: site, PIP_ROOT_USER_ACTION: 'ignore' },
  };
  try {
    writeFileSync(requirements, `${client.requirement} --hash=sha256:${client.sha256}\n`);
    const flags = ['--quiet', '--no-deps', '--no-compile', '--only-binary=:all:', '--require-hashes'];
    execFileSync(python, ['-m', 'pip', 'install', ...flags, '--target', site, '-r', requirements], options);
    execFileSync(
      python,
      ['-c', DOWNLOAD_SCRIPT, conda.channel, conda.file, packageDirectory, conda.sha256],
      options,
    );
    if (!existsSync(destination)) renameSync(packageDirectory, destination);
  } finally {
    rmSync(temporaryDirectory, { recursive: true, force: true });
  }
}

/** Fills vendor/zenoh/{include,lib,licenses}. Resolves to false where the lock file has no build. */
export async function fetchZenoh(python) {
  const pins = LOCK.platforms[PLATFORM];
  if (!pins) return false;
  const { sha256 } = pins.package;
  const vendor = join(ROOT, 'vendor', 'zenoh');
  const stamp = join(vendor, `.${sha256}`);
  if (existsSync(stamp)) return true;

  const packageDirectory = join(CACHE, `zenoh-${sha256.slice(0, 16)}`);
  if (!existsSync(packageDirectory)) downloadPackage(pins, packageDirectory, python);
  rmSync(vendor, { recursive: true, force: true });
  cpSync(join(packageDirectory, 'include'), join(vendor, 'include'), { recursive: true });
  cpSync(join(packageDirectory, 'lib', 'libzenohc.so'), join(vendor, 'lib', 'libzenohc.so'));
  cpSync(join(packageDirectory, 'info', 'licenses'), join(vendor, 'licenses'), { recursive: true });
  writeFileSync(stamp, '');
  return true;
}
