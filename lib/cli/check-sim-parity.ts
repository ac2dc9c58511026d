#!/usr/bin/env node
import { runCommand } from './command.js';
import command from './parity-command.js';

const SUMMARY = 'Replay seeded resets and actions on two sides, and name the likely cause of a mismatch';
process.exitCode = await runCommand('check-sim-parity', SUMMARY, command, process.argv.slice(2));
