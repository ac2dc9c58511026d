<mujoco model="rover">
  <option timestep="0.005"/>
  <worldbody>
    <light pos="0 0 3"/>
    <camera name="top" pos="0 0 2.8"/>
    <geom type="plane" size="1.2 1.2 0.1" rgba="0.8 0.8 0.8 1"/>
    <site name="goal" pos="0.5 0 0" type="cylinder" size="0.1 0.002" rgba="0 0.7 0 1"/>
    <body name="rover" pos="0 0 0.06">
      <joint name="x" type="slide" axis="1 0 0" range="-1 1" damping="4"/>
      <joint name="y" type="slide" axis="0 1 0" range="-1 1" damping="4"/>
      <geom type="sphere" size="0.05" mass="1" rgba="0.9 0.1 0.1 1"/>
    </body>
  </worldbody>
  <actuator>
    <motor joint="x" gear="4" ctrlrange="-1 1"/>
    <motor joint="y" gear="4" ctrlrange="-1 1"/>
  </actuator>
</mujoco>
