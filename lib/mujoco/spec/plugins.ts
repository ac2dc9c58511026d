import { createInvalidArgumentError, MjgymError } from '../../common/errors.js';
import { getSignatures } from '../functions/signatures.js';
import { type ElementRef, SpecTree } from './tree.js';

export type PluginConfig = Record<string, string | number | boolean | ArrayLike<number>>;

const escapeXml = (text: string) => text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

function formatAttribute([key, value]: [string, unknown]): string {
  const isList = Array.isArray(value) || ArrayBuffer.isView(value);
  if (!isList && !['string', 'number', 'boolean'].includes(typeof value))
    throw createInvalidArgumentError(`config.${key}`, 'a string, number, boolean or array of numbers', value);
  const text = isList ? Array.from(value as number[]).join(' ') : String(value);
  return `<config key="${escapeXml(key)}" value="${escapeXml(text)}"/>`;
}

/** Activates a plugin instance's plugin, and replaces the instance's attributes. */
export function configurePlugin(instance: ElementRef, pluginName: string, config: PluginConfig): void {
  const { tree } = instance;
  const { engine } = tree;
  if (typeof config !== 'object' || config === null)
    throw createInvalidArgumentError('config', 'an object', config);
  if (!getSignatures(engine).mjs_getPluginAttributes)
    throw new MjgymError(
      'UNSUPPORTED',
      `MuJoCo ${engine.version} takes a plugin's config only from XML. Use another engine.`,
    );
  // The attributes are a std::map of the engine's C++ library, so the engine's parser builds them.
  const xml = `<mujoco><extension><plugin plugin="${escapeXml(pluginName)}"><instance name="instance">
    ${Object.entries(config).map(formatAttribute).join('')}</instance></plugin></extension></mujoco>`;
  const parsed = new SpecTree(engine, [], (owner) => engine.native.parseSpec(owner, '', xml, []));
  try {
    const attributes = parsed.call('mjs_getPluginAttributes', parsed.listAddresses('plugin')[0]);
    tree.call('mjs_setPluginAttributes', instance.getAddress(), attributes);
  } finally {
    parsed.dispose();
  }
  if (tree.call('mjs_activatePlugin', tree.getAddress(), pluginName) !== 0)
    throw tree.createEngineError(`activate ${pluginName}`);
}
