// Writes docs/api.md from the declarations in dist/. With --check, only checks that that page is current.
// TypeScript 7 has no stable compiler API, so its output is read with ts-morph, which has its own compiler.

import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, relative, sep } from 'node:path';
import { Project, ts } from 'ts-morph';
import { ROOT } from './setup/paths.mjs';
import { writeIfChanged } from './setup/steps.mjs';

const PAGE = 'docs/api.md';
const DIST = join(ROOT, 'dist');
const ENTRIES = ['index.d.ts', 'agents/index.d.ts'].map((path) => join(DIST, path));

/** The page's sections, keyed by the directory of lib/ that declares a name. */
const SECTIONS = {
  env: 'Envs',
  integrations: 'Benchmarks',
  mujoco: 'MuJoCo',
  math: 'Rotations and images',
  policy: 'Policies',
  eval: 'Evaluation',
  rollout: 'Evaluation',
  dataset: 'Datasets',
  media: 'Datasets',
  robot: 'Robots',
  viewer: 'Viewer',
  serve: 'Serving',
  parity: 'Parity',
  common: 'Errors and tensors',
  wire: 'Serving',
  agents: 'Agents',
};

const INTRODUCTION = `# API reference

\`npm run docs\` generates this page from the types. Import from \`mjgym\`, or from \`mjgym/agents\` for
[Agents](#agents). The fields of \`Model\`, \`Data\` and \`Spec\` and the functions of \`mj\` are
[MuJoCo's own](https://mujoco.readthedocs.io/en/stable/APIreference/index.html), and your editor describes them.`;

const project = new Project({ compilerOptions: { module: ts.ModuleKind.NodeNext, strict: true, types: [] } });
project.addSourceFilesAtPaths(ENTRIES);
const program = project.getProgram().compilerObject;
const checker = program.getTypeChecker();

const resolveAlias = (symbol) =>
  symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
const getSourcePath = (symbol) => relative(DIST, symbol.declarations[0].getSourceFile().fileName).split(sep);
const isPackageSymbol = (symbol) =>
  symbol.declarations && !getSourcePath(symbol).some((part) => part === '..' || part === 'generated');
const getDocComment = (symbol) => ts.displayPartsToString(symbol.getDocumentationComment(checker));
const compareNames = (a, b) => a.name.localeCompare(b.name, 'en');

function getSection(symbol) {
  if (symbol.name === 'makeVec') return SECTIONS.env; // declared in lib/serve, since it can connect
  const [directory] = getSourcePath(symbol);
  const section = SECTIONS[directory];
  if (!section) throw new Error(`Add lib/${directory} to SECTIONS, for ${symbol.name}.`);
  return section;
}

/** Types that are taken from a private constant or schema. */
const DERIVED_TYPE_PATTERN = /^(\(typeof \w+\)\[number]|keyof typeof \w+|(z\.\w+|OptionsInput)<typeof \w+>)$/;

const TYPE_FORMAT = ts.TypeFormatFlags.InTypeAlias | ts.TypeFormatFlags.NoTruncation;

const sourceProject = new Project({ skipLoadingLibFiles: true });

/**
 * Returns a function from a field of the schema in `z.input<typeof schema>` to its documentation: its doc comment
 * in lib/, which declaration files omit, or else the description and default that its flag shows.
 */
function createFieldDescriber(node) {
  const symbol = resolveAlias(checker.getSymbolAtLocation(node.typeArguments[0].exprName));
  const path = join(...getSourcePath(symbol)).replace(/\.d\.ts$/, '');
  const schema = createRequire(import.meta.url)(join(DIST, `${path}.js`))[symbol.name];
  const shape = (typeof schema === 'function' ? schema() : schema)?.shape ?? {};
  const source = sourceProject.addSourceFileAtPath(join(ROOT, 'lib', `${path}.ts`));
  const schemaEnd = source.getVariableDeclarationOrThrow(symbol.name).getEnd();
  // A schema extends only earlier ones, so its field is the last one with that name before the schema's end.
  const fields = source
    .getDescendantsOfKind(ts.SyntaxKind.PropertyAssignment)
    .filter((field) => field.getEnd() <= schemaEnd)
    .sort((a, b) => a.getEnd() - b.getEnd());
  return (name) => {
    if (shape[name]?.description) {
      const { data } = shape[name].safeParse(undefined);
      return `${shape[name].description}.${data === undefined ? '' : ` Default: ${JSON.stringify(data)}.`}`;
    }
    const [comment] = fields.findLast((field) => field.getName() === name)?.getLeadingCommentRanges() ?? [];
    return (
      comment
        ?.getText()
        .replace(/^\/\*\*|\*\/$|^ *\* /gm, '')
        .replace(/\s+/g, ' ')
        .trim() ?? ''
    );
  };
}

/** A schema's type gets one line for each option, after its description. */
function expandType(node) {
  const type = checker.getTypeAtLocation(node);
  if (!node.typeArguments) return checker.typeToString(type, undefined, TYPE_FORMAT);
  const describeField = createFieldDescriber(node);
  const fields = checker.getPropertiesOfType(type).map((property) => {
    const comment = describeField(property.name);
    if (comment.startsWith('@internal')) return '';
    const name = property.flags & ts.SymbolFlags.Optional ? `${property.name}?` : property.name;
    const text = checker.typeToString(
      checker.getTypeOfSymbol(property),
      undefined,
      ts.TypeFormatFlags.NoTruncation,
    );
    return `${comment && `    /** ${comment} */\n`}    ${name}: ${text.replaceAll(' | undefined', '').replace(/(.{70,}?;) /g, '$1\n        ')};\n`;
  });
  return `{\n${fields.join('')}}`;
}

/** Returns a node's text with derived types expanded. */
function getExpandedText(node) {
  let text = node.getText();
  const visitNode = (part) => {
    if (!ts.isTypeNode(part) || !DERIVED_TYPE_PATTERN.test(part.getText()))
      return ts.forEachChild(part, visitNode);
    text = text.replace(part.getText(), () => expandType(part));
  };
  visitNode(node);
  return text;
}

/** The declarations emitted by tsc, without their keywords and private members. */
function formatDeclaration(symbol) {
  return symbol.declarations
    .map((node) => getExpandedText(ts.isVariableDeclaration(node) ? node.parent.parent : node))
    .join('\n')
    .replace(/^(export )?(declare )?/gm, '')
    .replace(/^( *\/\*\*.*\*\/\n)? *(#private|private |protected ).*\n/gm, '')
    .replace(/import\("[^"]+"\)\./g, '')
    .replace(/^( {4})+/gm, (indent) => ' '.repeat(indent.length / 2))
    .replace(/\{\n\}/g, '{}');
}

/** Returns `symbols` plus the types that their declarations reference, even those that are not exported. */
function addReferencedTypes(symbols) {
  const allSymbols = new Set(symbols);
  const visitNode = (node) => {
    if (ts.getCombinedModifierFlags(node) & ts.ModifierFlags.NonPublicAccessibilityModifier) return;
    if (ts.isTypeReferenceNode(node) && DERIVED_TYPE_PATTERN.test(node.getText())) return;
    const identifierSymbol = ts.isIdentifier(node) && checker.getSymbolAtLocation(node);
    const type = identifierSymbol && resolveAlias(identifierSymbol);
    if (type?.flags & (ts.SymbolFlags.Interface | ts.SymbolFlags.TypeAlias) && isPackageSymbol(type))
      allSymbols.add(type);
    ts.forEachChild(node, visitNode);
  };
  for (const symbol of allSymbols) symbol.declarations.forEach(visitNode);
  return [...allSymbols];
}

const exported = ENTRIES.flatMap((path) =>
  checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(path))),
);
const publicSymbols = new Set(exported.map(resolveAlias).filter(isPackageSymbol));
const documentedSymbols = addReferencedTypes(publicSymbols).sort(compareNames);

function renderSection(title) {
  const members = documentedSymbols.filter((symbol) => getSection(symbol) === title);
  if (members.length === 0) return [];
  const isValue = (symbol) => symbol.flags & ts.SymbolFlags.Value && publicSymbols.has(symbol);
  const renderTypes = (symbols) => {
    const formatComment = (symbol) =>
      getDocComment(symbol) && `/** ${getDocComment(symbol).replaceAll('\n', '\n    ')} */\n`;
    return `\`\`\`ts\n${symbols.map((symbol) => formatComment(symbol) + formatDeclaration(symbol)).join('\n')}\n\`\`\``;
  };
  const renderDetails = (summary, symbols) =>
    symbols.length > 0 ? [`<details><summary>${summary}</summary>`, renderTypes(symbols), '</details>'] : [];
  const typeSymbols = members.filter((symbol) => !isValue(symbol));
  return [
    `## ${title}`,
    ...members
      .filter(isValue)
      .map(
        (symbol) =>
          `### ${symbol.name}\n\n${getDocComment(symbol)}\n\n\`\`\`ts\n${formatDeclaration(symbol)}\n\`\`\``,
      ),
    ...renderDetails(
      'Types',
      typeSymbols.filter((symbol) => publicSymbols.has(symbol)),
    ),
    ...renderDetails(
      'Types that are not exported',
      typeSymbols.filter((symbol) => !publicSymbols.has(symbol)),
    ),
  ];
}

const toAnchor = (title) => title.toLowerCase().replaceAll(' ', '-');
const sections = [...new Set(Object.values(SECTIONS))].filter((title) => renderSection(title).length > 0);
const contents = sections.map((title) => `[${title}](#${toAnchor(title)})`).join(' ·\n');
const text = `${[INTRODUCTION, contents, ...sections.flatMap(renderSection)].join('\n\n')}\n`;

const problems = [...publicSymbols]
  .filter((symbol) => symbol.flags & ts.SymbolFlags.Value && !getDocComment(symbol))
  .map(
    (symbol) =>
      `${symbol.name} (lib/${getSourcePath(symbol).join('/').replace('.d.', '.')}) has no doc comment.`,
  );
if (!process.argv.includes('--check')) writeIfChanged(PAGE, text);
else if (readFileSync(join(ROOT, PAGE), 'utf8') !== text)
  problems.push(`${PAGE} is out of date: npm run docs`);
for (const problem of problems) console.error(problem);
process.exitCode = problems.length > 0 ? 1 : 0;
