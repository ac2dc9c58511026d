// A small model with one of each editable element, and an edit for each.
import { Data, Model } from 'mjgym';

const XML = `<mujoco>
  <statistic extent="3" center="0 0 0.3"/>
  <visual><quality shadowsize="512" numslices="12" numstacks="6"/></visual>
  <asset>
    <texture type="skybox" builtin="gradient" rgb1="0.2 0.4 0.9" rgb2="0.9 0.6 0.2" width="8" height="8"/>
    <texture name="tiles" type="2d" builtin="checker" rgb1="0.9 0.8 0.3" rgb2="0.2 0.3 0.7" width="8" height="8"/>
    <material name="floor" texture="tiles" texrepeat="3 3" reflectance="0.3"/>
    <material name="brass" rgba="0.8 0.6 0.2 1" specular="0.9"/>
    <mesh name="gem" scale="0.3 0.3 0.3" vertex="1 0 0  -0.5 0.9 0  -0.5 -0.9 0  0 0 1.2  0 0 -1"/>
    <hfield name="hills" nrow="2" ncol="3" size="0.3 0.2 0.3 0.05" elevation="0 1 3  2 5 1"/>
  </asset>
  <worldbody>
    <camera name="front" pos="0.3 -2.1 1.3" xyaxes="1 0.1 0 0 0.45 1"/>
    <light name="sun" directional="true" pos="1 -1 3" dir="-0.4 0.3 -1" diffuse="0.5 0.5 0.5"/>
    <light name="lamp" pos="-1.5 -1 2" dir="0.7 0.5 -1" diffuse="0.3 0.3 0.4"/>
    <geom name="floor" type="plane" size="1.5 1.2 0.3" material="floor"/>
    <geom name="hills" type="hfield" hfield="hills" pos="0.7 0.5 0.06"/>
    <site name="goal" size="0.12" pos="0.6 -0.5 0.3" rgba="0 1 0 0.5"/>
    <body name="shelf" pos="-0.6 0.3 0.2">
      <geom name="shelf" type="box" size="0.3 0.2 0.19" material="brass"/>
      <geom name="gem" type="mesh" mesh="gem" pos="0 0 0.5" rgba="0.8 0.2 0.6 1"/>
    </body>
    <body name="ball" pos="0 -0.2 0.6">
      <freejoint/>
      <geom name="ball" type="capsule" size="0.15 0.1" euler="0 60 0" rgba="0.9 0.3 0.2 1"/>
      <camera name="rider" pos="0 -1.2 0.5" xyaxes="1 0 0 0 0.4 1"/>
    </body>
  </worldbody>
</mujoco>`;

/** Returns a Data, ready to render, for a new model or a clone of `model`. */
export function createEditableScene({ engine, model = undefined } = {}) {
  const data = new Data(model?.clone() ?? Model.fromString(XML, { engine }));
  data.forward();
  return data;
}

/** Each edit changes the `front` camera's image by an `amount` from 0 to 1. Call `forward` afterwards. */
export const EDITS = {
  'joint position': (_, amount, data) => data.qpos.set([amount - 0.7]),
  'body position': (model, amount) => model.body('shelf').pos.set([-0.8 * amount, 0.4]),
  'geom colour': (model, amount) => model.geom('gem').rgba.set([amount, 1, 0]),
  'geom opacity': (model, amount) => model.geom('shelf').rgba.set([1, 1, 1, amount]),
  'geom size': (model, amount) => model.geom('shelf').size.set([0.1 + amount]),
  'geom group': (model, amount) => model.geom('gem').group.set([amount < 0.8 ? 3 : 0]),
  'geom material': (model, amount) =>
    model.setIndex('geom_matid', model.id('geom', 'shelf'), amount < 0.8 ? 0 : 1),
  'plane size': (model, amount) => model.geom('floor').size.set([0.5 + amount]),
  'site position': (model, amount) => model.site('goal').pos.set([amount, -0.6]),
  'material colour': (model, amount) => model.material('brass').rgba.set([0, amount]),
  'texture repeats': (model, amount) => model.material('floor').texrepeat.set([1 + amount]),
  reflectance: (model, amount) => model.material('floor').reflectance.set([amount]),
  'light direction': (model, amount) => model.light('sun').dir.set([0.6 * amount, 0, -0.8]),
  'light colour': (model, amount) => model.light('lamp').diffuse.set([amount, 0]),
  'light switch': (model, amount) => model.light('lamp').active.set([amount < 0.8 ? 0 : 1]),
  headlight: (model, amount) => model.vis.headlight.ambient.set([amount, 0, 0]),
  'camera position': (model, amount) => model.camera('front').pos.set([amount]),
  'field of view': (model, amount) => model.camera('front').fovy.set([30 + 40 * amount]),
  tessellation: (model, amount) =>
    Object.assign(model.vis.quality, { numslices: 3 + Math.round(4 * amount) }),
  'shadow range': (model, amount) => Object.assign(model.vis.map, { shadowclip: 0.02 + 0.1 * amount }),
  texture: (model, amount) =>
    model.setTexture(
      'tiles',
      Uint8Array.from({ length: 8 * 8 * 3 }, (_, index) => 255 * amount + 7 * index),
    ),
  mesh: (model, amount) =>
    model.setMesh('gem', {
      vertices: model.mesh_vert.map((value) => Math.sign(value) * (0.1 + 0.3 * amount)),
    }),
  'height field': (model, amount) => model.setHeightField('hills', [1, amount, 0, 0, 0, 1]),
  'height field size': (model, amount) => model.hfield('hills').size.set([0.1 + amount]),
};
