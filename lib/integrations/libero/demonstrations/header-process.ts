// Run by `getHeader`. Prints `{ header }` or an error's `{ code, message }` as JSON.
import type { MjgymError } from '../../../common/errors.js';
import { openDemonstrationFile } from './hdf5.js';
import { getHeader } from './header.js';

const [path] = process.argv.slice(2);
const result = await openDemonstrationFile(path).then(
  () => ({ header: getHeader(path) }),
  ({ code, message }: MjgymError) => ({ code, message }),
);
process.stdout.write(JSON.stringify(result));
