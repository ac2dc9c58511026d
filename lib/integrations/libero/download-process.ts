// Run by `getAssetDirectory`. Prints the assets' directory, or prints the error message and exits with 1.
import { fetchAssets, getAssetDirectory } from './assets.js';

fetchAssets().then(
  () => process.stdout.write(getAssetDirectory()),
  (error: Error) => process.stdout.write(error.message, () => process.exit(1)),
);
