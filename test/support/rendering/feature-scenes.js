// One small scene per feature of MuJoCo's classic renderer. Each takes `on`: with the feature off, the frame
// must differ enough to fail the comparison, or the scene would prove nothing.
import { Data, Model } from 'mjgym';
import { PNG } from 'pngjs';

const VIEW = 'pos="0.3 -2.1 1.3" xyaxes="1 0.1 0 0 0.45 1"';
const LOW_VIEW = 'pos="0.3 -2.4 0.7" xyaxes="1 0.1 0 0 0.1 1"';
const SUN = '<light directional="true" pos="1 -1 3" dir="-0.4 0.3 -1"/>';
const FLOOR = '<geom type="plane" size="1.7 1.3 0.11" rgba="0.7 0.7 0.6 1"/>';
const PROPS = `
  <geom type="box" size="0.25 0.2 0.3" pos="-0.5 0.1 0.31" euler="0 0 25" rgba="0.9 0.3 0.2 1"/>
  <geom size="0.3" pos="0.5 0 0.45" rgba="0.2 0.5 0.9 1"/>`;
const SKY = `<texture type="skybox" builtin="gradient" rgb1="0.2 0.4 0.9" rgb2="0.9 0.6 0.2" width="32" height="32"/>`;
const COLORS = 'rgb1="0.95 0.8 0.3" rgb2="0.2 0.3 0.7"';
const GEM = `<mesh name="gem" scale="0.4 0.4 0.4"
  vertex="1 0 0  0.3 0.9 0  -0.8 0.6 0  -0.8 -0.6 0  0.3 -0.9 0  0 0 1.2  0 0 -1"/>`;
const SHAPES = `
  <geom type="box" size="0.2 0.25 0.3" pos="-0.85 0.2 0.35" euler="10 0 30" material="paint"/>
  <geom size="0.27" pos="-0.25 -0.2 0.3" euler="40 0 0" material="paint"/>
  <geom type="capsule" size="0.16 0.25" pos="0.3 0.3 0.5" euler="50 30 0" material="paint"/>
  <geom type="cylinder" size="0.22 0.2" pos="0.8 -0.2 0.35" euler="50 -20 0" material="paint"/>`;

/** An asymmetric image, so that a flipped or rotated texture is detected. */
function createMarkerPng(alpha = () => 255) {
  const png = new PNG({ width: 48, height: 32 });
  for (let y = 0; y < png.height; y++) {
    for (let x = 0; x < png.width; x++) {
      const blue = x < 16 && y < 12 ? 255 : 40;
      png.data.set([60 + 4 * x, 250 - 6 * y, blue, alpha(x)], 4 * (y * png.width + x));
    }
  }
  return PNG.sync.write(png);
}

/** A ring-shaped OBJ: curved, and not convex. */
function createTorusObj(textured) {
  const [majorSegments, minorSegments] = [18, 10];
  const lines = [];
  const getVertexIndex = (i, j) => (i % majorSegments) * minorSegments + (j % minorSegments) + 1;
  for (let i = 0; i < majorSegments; i++) {
    for (let j = 0; j < minorSegments; j++) {
      const [u, v] = [(2 * Math.PI * i) / majorSegments, (2 * Math.PI * j) / minorSegments];
      const radius = 0.5 + 0.2 * Math.cos(v);
      lines.push(`v ${1.2 * radius * Math.cos(u)} ${radius * Math.sin(u)} ${0.2 * Math.sin(v)}`);
      if (textured) lines.push(`vt ${0.5 + 0.7 * radius * Math.cos(u)} ${0.5 + 0.7 * radius * Math.sin(u)}`);
    }
  }
  for (let i = 0; i < majorSegments; i++) {
    for (let j = 0; j < minorSegments; j++) {
      const corners = [
        getVertexIndex(i, j),
        getVertexIndex(i + 1, j),
        getVertexIndex(i + 1, j + 1),
        getVertexIndex(i, j + 1),
      ];
      lines.push(`f ${corners.map((vertex) => (textured ? `${vertex}/${vertex}` : vertex)).join(' ')}`);
    }
  }
  return `${lines.join('\n')}\n`;
}

const FEATURE_ASSETS = {
  'marker.png': createMarkerPng(),
  'veil.png': createMarkerPng((x) => 40 + 4 * x),
  'ring.obj': createTorusObj(false),
  'mapped_ring.obj': createTorusObj(true),
};

function createScene({ body = PROPS, floor = FLOOR, lights = SUN, camera = VIEW, asset = '', ...parts }) {
  const { visual = '', quality = '', rest = '', view = {} } = parts;
  const xml = `<mujoco>
    <statistic extent="3" center="0 0 0.3"/>
    <visual><quality shadowsize="1024" ${quality}/>${visual}</visual>
    <asset>${asset}</asset>
    <worldbody><camera name="view" ${camera}/>${lights}${floor}${body}</worldbody>
    ${rest}
  </mujoco>`;
  return { xml, view: { camera: 'view', ...view } };
}

const includeIf = (on, text) => (on ? text : '');
const withFlags = (values) => ({ flags: values });
const createShapeScene = (attributes) => (on) =>
  createScene({
    body: includeIf(on, `<geom ${attributes} pos="0 0 0.55" euler="35 25 10" rgba="0.3 0.8 0.4 1"/>`),
  });

/** SHAPES and the floor in one texture. */
const createTexturedScene = (texture, material, overrides = {}) =>
  createScene({
    asset: `<texture name="paint" ${texture}/><material name="paint" ${material}/>${overrides.asset ?? ''}`,
    floor: overrides.floor ?? FLOOR,
    body: overrides.body ?? SHAPES,
  });
const MARKER = 'type="2d" file="marker.png"';
const getTextureAttribute = (on) => includeIf(on, 'texture="paint"');

const ARM = `
  <body name="upper" pos="-0.6 0 0.5"><joint name="shoulder" axis="0 1 0"/>
    <geom type="capsule" fromto="0 0 0 0.6 0 0.2" size="0.07" rgba="0.8 0.6 0.3 1"/><site name="a" pos="0 0 0.2"/>
    <body name="lower" pos="0.6 0 0.2" euler="0 25 0"><joint name="elbow" axis="0 1 0"/>
      <geom type="capsule" fromto="0 0 0 0.6 0 0" size="0.06" rgba="0.8 0.6 0.3 1"/><site name="b" pos="0.6 0 0.15"/>
    </body>
  </body>`;

const createFlexXml = (attributes, childXml = '<edge equality="true"/>') =>
  `<flexcomp name="soft" type="grid" pos="0 0 0.6" euler="30 15 0" ${attributes}>${childXml}</flexcomp>`;

const createInfiniteFloorScene = (view) =>
  createScene({
    asset: `${SKY}<texture name="tiles" type="2d" builtin="checker" ${COLORS} width="64" height="64"/>
      <material name="tiles" texture="tiles" texrepeat="0.5 0.5" texuniform="true"/>`,
    floor: '<geom type="plane" size="0 0 0.1" material="tiles"/>',
    visual: '<map zfar="10"/><rgba haze="0.9 0.9 1 1"/>',
    camera: LOW_VIEW,
    view,
  });

const createMirrorScene = (on, floor) =>
  createScene({
    asset: `<material name="glossy" rgba="0.3 0.3 0.35 1" reflectance="0.5"/>`,
    floor,
    body: `${PROPS}<geom size="0.15" pos="0 -0.4 0.35" rgba="0.9 0.9 0.2 0.5"/>`,
    view: withFlags({ reflection: on }),
  });

const createGlassXml = (alpha) => `${PROPS}
  <geom type="box" size="0.4 0.05 0.3" pos="-0.2 -0.6 0.4" rgba="0.2 0.9 0.4 ${alpha}"/>
  <geom size="0.25" pos="0.2 -0.9 0.6" rgba="0.9 0.8 0.2 ${alpha}"/>`;

const FEATURES = {
  plane: (on) => createScene({ floor: includeIf(on, FLOOR) }),
  sphere: createShapeScene('size="0.45"'),
  ellipsoid: createShapeScene('type="ellipsoid" size="0.6 0.25 0.35"'),
  capsule: createShapeScene('type="capsule" size="0.22 0.3"'),
  cylinder: createShapeScene('type="cylinder" size="0.35 0.25"'),
  box: createShapeScene('type="box" size="0.45 0.25 0.2"'),
  mesh: (on) =>
    createScene({
      asset: `${GEM}<mesh name="ring" file="ring.obj"/>`,
      body: includeIf(
        on,
        '<geom type="mesh" mesh="gem" pos="0 0 0.5"/><geom type="mesh" mesh="ring" pos="0 0 0.3"/>',
      ),
    }),
  'convex hull': (on) =>
    createScene({
      asset: '<mesh name="ring" file="ring.obj"/>',
      body: '<body pos="0 0 0.4"><freejoint/><geom type="mesh" mesh="ring"/></body>',
      view: withFlags({ convexhull: on }),
    }),
  'height field': (on) =>
    createScene({
      asset: `<hfield name="hills" nrow="4" ncol="5" size="0.8 0.5 0.4 0.15"
        elevation="0 1 3 1 0  2 5 4 2 1  1 3 6 5 2  0 1 2 4 3"/>
        <texture name="paint" ${MARKER}/><material name="paint" texture="paint"/>`,
      body: includeIf(
        on,
        '<geom type="hfield" hfield="hills" pos="0 0 0.2" euler="0 0 20" material="paint"/>',
      ),
    }),
  tessellation: (on) => createScene({ quality: includeIf(on, 'numslices="7" numstacks="5" numquads="1"') }),
  skin: (on) =>
    createScene({
      asset: `<texture name="paint" ${MARKER}/><material name="paint" texture="paint"/>`,
      body: ARM,
      rest: `<deformable><skin material="paint" inflate="0.01" face="0 2 1  1 2 3  2 4 3  3 4 5"
          vertex="-0.6 -0.3 0.3  -0.6 0 0.9  0 -0.3 0.3  0 0 0.9  0.6 -0.3 0.3  0.6 0 0.9"
          texcoord="0 1  0 0  0.5 1  0.5 0  1 1  1 0">
        <bone body="upper" bindpos="-0.6 0 0.5" bindquat="1 0 0 0" vertid="0 1 2 3" vertweight="1 1 0.5 0.5"/>
        <bone body="lower" bindpos="0 0 0.7" bindquat="1 0 0 0" vertid="2 3 4 5" vertweight="0.5 0.5 1 1"/>
      </skin></deformable>`,
      view: withFlags({ skin: on }),
    }),
  'flex cloth': (on) =>
    createTexturedScene(MARKER, 'texture="paint"', {
      body: includeIf(
        on,
        createFlexXml('dim="2" count="4 4 1" spacing="0.35 0.25 0.1" radius="0.02" material="paint"'),
      ),
    }),
  'flex solid': (on) =>
    createScene({
      body: includeIf(
        on,
        createFlexXml('dim="3" count="3 3 2" spacing="0.35 0.25 0.3" rgba="0.8 0.3 0.7 1"'),
      ),
    }),
  // 4.2.0 rounds its ends.
  'flex cable': (on) =>
    createScene({
      body: includeIf(
        on,
        createFlexXml('dim="1" count="3 1 1" spacing="0.4 1 1" radius="0.2" rgba="1 0.7 0.2 1"'),
      ),
    }),
  // Its layers are blended in index order.
  'translucent pleated flex': (on) => {
    const points = Array.from({ length: 9 }, (_, i) =>
      [-0.8, 0.8].map((x) => `${x} ${0.6 * (i % 2) - 0.6} ${0.1 + 0.1 * i}`),
    );
    const elements = Array.from({ length: 8 }, (_, i) => [0, 2, 3, 0, 3, 1].map((corner) => 2 * i + corner));
    return createScene({
      body: `<flexcomp name="sheet" type="direct" dim="2" radius="0.002" rgba="1 1 1 ${on ? 0.45 : 1}"
        point="${points.flat().join(' ')}" element="${elements.flat().join(' ')}"><edge equality="true"/></flexcomp>`,
    });
  },
  'flex edges and vertices': (on) =>
    createScene({
      body: createFlexXml('dim="2" count="3 3 1" spacing="0.5 0.4 0.1" radius="0.05" rgba="0.8 0.3 0.7 1"'),
      view: withFlags({ flexskin: false, flexedge: on, flexvert: on }),
    }),
  tendon: (on) =>
    createScene({
      body: `${ARM}<geom name="pulley" type="cylinder" size="0.2 0.1" pos="0 0 0.75" euler="90 0 0"/>
        <site name="over" pos="0 0 1.2"/>`,
      rest: `<tendon><spatial width="0.04" rgba="0.9 0.1 0.1 1">
        <site site="a"/><geom geom="pulley" sidesite="over"/><site site="b"/></spatial></tendon>`,
      view: withFlags({ tendon: on }),
    }),
  site: (on) =>
    createScene({
      body: `<site type="box" size="0.2 0.1 0.3" pos="-0.5 0 0.4" rgba="1 0 0 1"/>
        <site size="0.3" pos="0.4 0 0.4" rgba="0 0 1 0.5"/>`,
      view: on ? {} : { siteGroups: [] },
    }),
  'geom groups': (on) =>
    createScene({
      body: `${PROPS}<geom group="4" size="0.25" pos="0 -0.5 0.3"/><geom group="1" size="0.2" pos="0 0.5 0.8"/>`,
      view: on ? { geomGroups: [0, 4] } : {},
    }),
  'arrows and markers': (on) =>
    createScene({
      body: ARM,
      visual: '<scale jointlength="3" jointwidth="0.3" com="0.8"/>',
      view: withFlags({ joint: on, com: on }),
    }),
  lines: (on) =>
    createScene({
      body: '<body pos="-0.8 0 0.5"><site name="eye" zaxis="1 -0.4 -0.3"/></body>',
      rest: '<sensor><rangefinder site="eye"/></sensor>',
      visual: '<rgba rangefinder="0 0 1 1"/>',
      view: withFlags({ rangefinder: on }),
    }),
  'bounding boxes': (on) => createScene({ body: ARM, view: withFlags({ bodybvh: on }) }),
  'contact forces': (on) =>
    createScene({
      body: '<body pos="0 0 0.24"><freejoint/><geom type="box" size="0.4 0.3 0.25" rgba="0.5 0.5 1 0.5"/></body>',
      visual: '<map force="0.1"/><scale forcewidth="0.05" contactwidth="0.2"/>',
      view: withFlags({ contactpoint: on, contactforce: on }),
    }),
  'cameras, lights and inertia': (on) =>
    createScene({
      body: `${ARM}<camera pos="0.5 -0.5 0.8" euler="70 0 40" resolution="40 30"/><light pos="-0.5 0 1.1" castshadow="false"/>`,
      visual: '<scale camera="1" light="1" frustum="3"/>',
      view: { camera: { distance: 2.5 }, ...withFlags({ camera: on, light: on, inertia: on }) },
    }),
  'signed distance field': (on) =>
    createScene({
      rest: '<extension><plugin plugin="mujoco.sdf.torus"><instance name="torus"/></plugin></extension>',
      asset: '<mesh name="torus"><plugin instance="torus"/></mesh>',
      body: includeIf(on, '<geom type="sdf" mesh="torus" pos="0 0 0.5"><plugin instance="torus"/></geom>'),
    }),
  '2-D texture': (on) => createTexturedScene(MARKER, getTextureAttribute(on)),
  'texture repeats': (on) =>
    createTexturedScene(MARKER, `texture="paint" ${includeIf(on, 'texrepeat="3 2" texuniform="true"')}`, {
      floor: '<geom type="plane" size="1.7 1.3 0.11" material="paint"/>',
    }),
  'texture on meshes': (on) =>
    createTexturedScene(MARKER, `${getTextureAttribute(on)} texrepeat="2 1"`, {
      asset: `${GEM}<mesh name="ring" file="mapped_ring.obj"/>`,
      body: `<geom type="mesh" mesh="gem" pos="0 0 0.6" material="paint"/>
        <geom type="mesh" mesh="ring" pos="0 0 0.3" material="paint"/>`,
    }),
  'texture with alpha': (on) =>
    createTexturedScene(
      `type="2d" file="veil.png" nchannel="${on ? 4 : 3}"`,
      'texture="paint" rgba="1 1 1 0.9"',
    ),
  'cube texture': (on) =>
    createTexturedScene(
      `type="cube" builtin="checker" mark="cross" ${COLORS} width="32" height="32"`,
      getTextureAttribute(on),
    ),
  'cube texture on a mapped mesh': (on) =>
    createTexturedScene('type="cube" builtin="flat" width="4" height="4"', getTextureAttribute(on), {
      asset: `<mesh name="ring" file="mapped_ring.obj"/>
        <texture name="marker" ${MARKER}/><material name="marker" texture="marker"/>`,
      floor: '<geom type="plane" size="1.7 1.3 0.11" material="marker"/>',
      body: '<geom type="mesh" mesh="ring" pos="0 0 0.3" material="paint"/>',
    }),
  'cube texture from a grid': (on) =>
    createTexturedScene(
      'type="cube" file="marker.png" gridsize="2 3" gridlayout="LRUDFB"',
      `${getTextureAttribute(on)} texuniform="true"`,
    ),
  skybox: (on) =>
    createScene({
      asset: `${SKY}<material name="unused"/>`,
      camera: LOW_VIEW,
      view: withFlags({ skybox: on }),
    }),
  'skybox without materials': (on) => createScene({ asset: includeIf(on, SKY), camera: LOW_VIEW }),
  'infinite plane': (on) => createInfiniteFloorScene(withFlags({ texture: on, haze: false })),
  haze: (on) => createInfiniteFloorScene(withFlags({ haze: on })),
  fog: (on) =>
    createScene({
      asset: SKY,
      visual: '<map fogstart="0.5" fogend="1.4"/><rgba fog="0.6 0.7 0.8 1"/>',
      view: withFlags({ fog: on }),
    }),
  materials: (on) =>
    createScene({
      asset: `<material name="paint" rgba="0.6 0.2 0.2 1" ${includeIf(on, 'emission="0.4" specular="1" shininess="0.1"')}/>`,
      body: SHAPES,
    }),
  headlight: (on) =>
    createScene({ lights: '', visual: `<headlight active="${on ? 1 : 0}" diffuse="0.7 0.6 0.5"/>` }),
  'no light': (on) => createScene({ lights: includeIf(!on, SUN), visual: '<headlight active="0"/>' }),
  'directional light': (on) =>
    createScene({ lights: includeIf(on, SUN), view: withFlags({ shadow: false }) }),
  'spot light': (on) =>
    createScene({
      lights: `<light pos="0.5 -0.8 2" dir="-0.2 0.4 -1" diffuse="1 0.9 0.7" ambient="0.1 0.1 0.2"
        ${includeIf(on, 'cutoff="35" exponent="3" attenuation="0.6 0.1 0.05"')}/>`,
    }),
  shadow: (on) => createScene({ view: withFlags({ shadow: on }) }),
  'several shadows': (on) =>
    createScene({
      lights: `<light directional="true" pos="1 -1 3" dir="-0.4 0.3 -1" diffuse="0.4 0.3 0.2"/>
        <light pos="-1.5 -1 2" dir="0.7 0.5 -1" diffuse="0.2 0.3 0.5" castshadow="${on}"/>
        <light pos="0 1.5 2" dir="0 -0.7 -1" diffuse="0.2 0.5 0.2" castshadow="${on}"/>`,
    }),
  'reflecting plane': (on) =>
    createMirrorScene(on, '<geom type="plane" size="1.7 1.3 0.11" material="glossy"/>'),
  'reflecting box': (on) =>
    createMirrorScene(
      on,
      '<geom type="box" size="1 0.9 0.1" pos="0 0 -0.1" euler="0 0 15" material="glossy"/>',
    ),
  transparency: (on) => createScene({ body: createGlassXml(on ? 0.4 : 1) }),
  'additive transparency': (on) =>
    createScene({ body: createGlassXml(0.4), view: withFlags({ additive: on }) }),
  'plane from below': (on) =>
    createScene({
      floor: includeIf(on, FLOOR),
      asset: SKY,
      camera: 'pos="0.3 -2 -1" xyaxes="1 0.1 0 0 -0.6 1"',
    }),
  'back faces': (on) =>
    createScene({
      body: `${PROPS}<geom size="2.6" pos="0 -0.5 1" rgba="0.5 0.8 0.5 1"/>`,
      view: withFlags({ cull_face: !on }),
    }),
  // Lines self-shadow depending on rounding, which differs between renderers.
  wireframe: (on) =>
    createScene({
      quality: 'numslices="8" numstacks="4" numquads="2"',
      floor: '',
      view: withFlags({ wireframe: on, shadow: false }),
    }),
  'no multisampling': (on) => createScene({ quality: `offsamples="${on ? 0 : 4}"` }),
  'field of view': (on) => createScene({ camera: `${VIEW} ${includeIf(on, 'fovy="75"')}` }),
  'camera intrinsics': (on) =>
    createScene({
      camera: `${VIEW} resolution="320 240" sensorsize="0.004 0.003" focal="0.004 0.0033"
        ${includeIf(on, 'principal="0.0004 -0.0003"')}`,
    }),
  'orthographic camera': (on, engine) => {
    const projection = engine === '3.3.1' ? 'orthographic="true"' : 'projection="orthographic"';
    return createScene({ camera: `${VIEW} ${includeIf(on, `${projection} fovy="2.2"`)}` });
  },
  'targeting camera': (on) =>
    createScene({ body: ARM, camera: `${VIEW} ${includeIf(on, 'mode="targetbody" target="lower"')}` }),
  'free camera': (on) =>
    createScene({
      view: { camera: on ? { lookat: [0.2, 0, 0.3], distance: 2.5, azimuth: 40, elevation: -25 } : -1 },
    }),
  'tracking camera': (on) =>
    createScene({ body: ARM, view: { camera: { distance: 2, ...(on && { trackBody: 2 }) } } }),
  'sRGB texture': (on, engine) =>
    engine !== '3.3.1' &&
    createTexturedScene(`${MARKER} colorspace="${on ? 'sRGB' : 'linear'}"`, 'texture="paint"'),
  'ignored point light': (on, engine) =>
    engine !== '3.3.1' && createScene({ lights: `<light type="${on ? 'point' : 'spot'}" pos="0 0 2"/>` }),
  'mesh site': (on, engine) =>
    engine !== '3.3.1' &&
    createScene({ asset: GEM, body: includeIf(on, '<site type="mesh" mesh="gem" pos="0 0 0.5"/>') }),
  'geom without a shadow': (on, engine) =>
    engine === '4.2.0' && createScene({ body: `<geom size="0.4" pos="0 0 0.6" castshadow="${!on}"/>` }),
  'flex of several materials': (on, engine) =>
    engine === '4.2.0' &&
    createScene({
      asset: '<material name="a" rgba="0.9 0.2 0.2 1"/><material name="b" rgba="0.2 0.3 0.9 1"/>',
      body: createFlexXml(`dim="2" count="3 2 1" spacing="0.6 0.7 0.1" material="${on ? 'a b b a' : 'a'}"`),
    }),
};

/** A scene compiled, as an episode of one state (see replay.js) with the options to draw it. */
function compileScene({ xml, view }, engine) {
  const model = Model.fromString(xml, { engine, assets: FEATURE_ASSETS });
  const data = new Data(model);
  data.forward();
  return { model, data, states: [data.getState()], view };
}

/** `{ name, on, off }` for each feature that `engine` has. */
export function* generateFeatureScenes(engine) {
  for (const [name, createFeatureScene] of Object.entries(FEATURES)) {
    const [on, off] = [createFeatureScene(true, engine), createFeatureScene(false, engine)];
    if (on) yield { name, on: compileScene(on, engine), off: compileScene(off, engine) };
  }
}
