// The engine functions that `mj` excludes, with the reason. Every other function must be bound.

const createNamePattern = (...patterns) => new RegExp(`^(${patterns.join('|')})$`);

/** The allowed exclusion reasons. */
export const REASONS = [
  'ui',
  'callback',
  'plugin-authoring',
  'raw-memory',
  'Model',
  'Data',
  'Spec',
  'Batch',
  'Renderer',
];

const EXCLUSIONS = [
  [
    'ui',
    createNamePattern(
      'mjui_.*',
      'mjv_(.*Perturb.*|move.*|room2model|model2room|cameraIn.*|alignToCamera|select|defaultFigure)',
    ),
  ],
  ['Renderer', createNamePattern('mjr_.*', 'mjrf_.*', 'mjv_.*', 'mj_print(Formatted)?Scene')],
  // The log functions call, or replace, the handler that turns engine errors into exceptions.
  [
    'callback',
    createNamePattern(
      'mj_(resetCallbacks|loadAllPluginLibraries|warning)',
      'mju_((error|warning)(_[is])?|clearHandlers|[gs]etLog.*|info|message|writeLog)',
    ),
  ],
  ['plugin-authoring', createNamePattern('mjp_.*', 'mjc_.*', 'mju_.*Resource.*', 'mj_(un)?mountVFS')],
  [
    'raw-memory',
    createNamePattern(
      'mj_(markStack|freeStack|stackAlloc.*|resetDataDebug|loadTexture|embedAssets|.*Cache.*)',
      'mju_(malloc|free|boxQPmalloc|getXMLDependencies)',
      'mjs_(.*UserValue.*|getTimer|getCompiler)',
    ),
  ],
  ['Batch', createNamePattern('mjb_.*', 'mju_(threadpool|threadPool.*|bindThreadPool|defaultTask|taskJoin)')],
  ['Model', createNamePattern('mj_(.*VFS|loadXML|(load|copy|save|delete)Model|loadModelBuffer)')],
  ['Data', createNamePattern('mj_(make|copy|delete)Data')],
  [
    'Spec',
    createNamePattern(
      'mj_(parse.*|compile|recompile|encode|copyBack|(make|copy|delete)Spec|save(Last)?XML|saveXMLString|freeLastXML)',
      'mjs_(add.*|as[A-Z].*|default[A-Z].*|first.*|next.*|find(Spec|Body|Element|Frame|Default)|attach|delete|detach.*|bodyToFrame)',
      'mjs_([gs]et(Name|String|Double|InStringVec|PluginAttributes)|set(Buffer|StringVec|Int|Float|DeepCopy)|append.*)',
      'mjs_(getError|isWarning|numWarnings|getWarning|get(Origin)?Spec|getSpecDefault)',
    ),
  ],
];

/** Undefined for a function that is bound. */
export const getExclusionReason = (name) => EXCLUSIONS.find(([, pattern]) => pattern.test(name))?.[0];

/** Not public, but the Spec class calls it. */
export const isUsedBySpec = (name) =>
  getExclusionReason(name) === 'Spec' &&
  /^(mjs_(?!default[A-Z])|mj_(makeSpec|copySpec|saveXMLString)$)/.test(name);
