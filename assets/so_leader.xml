<!-- Where the joints of an SO-101 are, at the zero of LeRobot's calibration. It gives the pose of a
     leader's tool, and is not meant to be simulated. -->
<mujoco model="so_leader">
  <default>
    <joint axis="0 1 0" range="-180 180"/>
    <geom size="0.02" contype="0" conaffinity="0"/>
  </default>
  <worldbody>
    <body name="shoulder" pos="0.0388 0 0.0624">
      <joint name="shoulder_pan" axis="0 0 -1"/><geom/>
      <body name="upper_arm" pos="0.0304 0 0.0542">
        <joint name="shoulder_lift"/><geom/>
        <body name="forearm" pos="0.028 0 0.1126">
          <joint name="elbow_flex"/><geom/>
          <body name="wrist" pos="0.1349 0 0.0052">
            <joint name="wrist_flex"/><geom/>
            <body name="hand" pos="0.0611 0 0">
              <joint name="wrist_roll" axis="-1 0 0"/><geom/>
              <site name="tool" pos="0.0982 0 -0.0079"/>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>
