import t from 'tap';
import { fillBlock } from '../../scripts/bench/blocks.mjs';

t.test('a block is replaced by its output, as text, and nothing else changes', async (t) => {
  const createBlock = (name, body) => `<!-- ${name}: node bench/a.js --x=1 -->\n${body}<!-- end -->\n`;
  const createPage = (body) =>
    `# Title\n${createBlock('a', 'kept\n')}prose\n${createBlock('a-all', body)}more\n`;
  const filled = createPage('From `npm run bench -- a-all`, which took 3 s:\n\n| $1 | $& |\n');
  for (const before of [createPage(''), createPage('old\n\ntable\n'), filled])
    t.equal(fillBlock(before, 'a-all', '\n| $1 | $& |\n', 3), filled);
});
