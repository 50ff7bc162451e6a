<!-- An open shelf with two compartments, to the left of a robot at the origin, and facing it. -->
<mujoco model="shelf">
  <default>
    <geom type="box" rgba="0.78 0.62 0.42 1"/>
  </default>

  <worldbody>
    <!-- The body's origin is on the floor, in the middle of the open side. -->
    <body name="shelf" pos="0.25 0.55 0" euler="0 0 90">
      <geom name="shelf_left" size="0.14 0.009 0.4" pos="0.14 0.309 0.4"/>
      <geom name="shelf_right" size="0.14 0.009 0.4" pos="0.14 -0.309 0.4"/>
      <geom name="shelf_back" size="0.005 0.318 0.4" pos="0.285 0 0.4" rgba="0.66 0.51 0.34 1"/>
      <geom name="shelf_bottom" size="0.14 0.3 0.009" pos="0.14 0 0.151"/>
      <geom name="shelf_middle" size="0.14 0.3 0.009" pos="0.14 0 0.471"/>
      <geom name="shelf_top" size="0.14 0.3 0.009" pos="0.14 0 0.791"/>
    </body>
  </worldbody>
</mujoco>
