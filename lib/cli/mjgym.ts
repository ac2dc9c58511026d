#!/usr/bin/env node
import { createUnknownNameError, MjgymError } from '../common/errors.js';
import { VERSION } from '../common/paths.js';
import { reportError, runCommand } from './command.js';

/** Each is the default export of commands/<name>.ts, loaded only when it is run. */
const COMMANDS: Record<string, string> = {
  eval: 'Evaluate a policy on a benchmark',
  worker: 'Run episodes for an evaluation that has a --queue',
  merge: 'Join the shards of one evaluation',
  compare: 'Test whether two evaluations differ, episode by episode',
  export: 'Write an ACT or Diffusion Policy checkpoint as ONNX, to run without Python',
  serve: 'Serve a benchmark to LeRobot or to another mjgym',
  rollout: 'Run a policy on a simulated robot, in real time or at full speed',
  record: 'Record a LeRobot dataset from a policy or by teleoperation',
  replay: "Replay a dataset's actions and report the drift",
  import: "Convert LIBERO's HDF5 demonstrations to a LeRobot dataset",
  benchmark: "Run a project's benchmark manifest, as CI does",
  'eval-agent': 'Evaluate an LLM agent on code search',
  view: 'Watch or drive a simulation, or show saved results, in a browser',
  list: 'List the benchmarks, or the tasks of one',
  bench: 'Time a task on this machine',
  doctor: 'Check that everything works here',
};

/** Commands that users may expect here, and the programs that provide them. */
const EXTERNAL_COMMANDS: Record<string, string> = {
  train: 'lerobot-train trains on what mjgym record writes (see docs/policies.md)',
  parity: 'check-sim-parity compares two simulators, step by step',
};

function formatUsage(): string {
  const lines = Object.entries(COMMANDS).map(([name, summary]) => `  ${name.padEnd(12)}${summary}`);
  return `Usage: mjgym <command> [flags]

Commands:
${lines.join('\n')}

Other programs:
  ${Object.values(EXTERNAL_COMMANDS).join('\n  ')}

Example:
  mjgym eval --env.type=metaworld --env.task=mt10 --policy.type=expert --eval.n_episodes=5

Run mjgym <command> --help for a command's flags.`;
}

async function main([name = '--help', ...argv]: string[]): Promise<number> {
  if (name === 'help' && argv.length > 0) return main([argv[0], '--help']);
  if (['--help', '-h', 'help', '--version', '-V'].includes(name)) {
    console.log(['--version', '-V'].includes(name) ? VERSION : formatUsage());
    return 0;
  }
  const externalName = Object.keys(EXTERNAL_COMMANDS).find((key) => name.includes(key));
  if (externalName)
    throw new MjgymError('UNKNOWN_NAME', `That is another program: ${EXTERNAL_COMMANDS[externalName]}.`);
  if (!Object.hasOwn(COMMANDS, name)) throw createUnknownNameError('command', name, Object.keys(COMMANDS));
  const { default: command } = await import(`./commands/${name}.js`);
  return runCommand(`mjgym ${name}`, COMMANDS[name], command, argv);
}

process.exitCode = await main(process.argv.slice(2)).catch(reportError);
