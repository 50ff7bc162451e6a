<?xml version="1.0"?>
<!-- A plain 6-joint arm of about 0.9 m, with parallel middle axes and an offset wrist. -->
<robot name="six_joints">
  <link name="base"/>
  <link name="shoulder">
    <inertial><origin xyz="0 0 0"/><mass value="3.5"/><inertia ixx="0.012" iyy="0.012" izz="0.012" ixy="0" ixz="0" iyz="0"/></inertial>
  </link>
  <joint name="shoulder_joint" type="revolute">
    <parent link="base"/><child link="shoulder"/><origin xyz="0 0 0.16"/><axis xyz="0 0 1"/>
    <limit lower="-3.1" upper="3.1" effort="150" velocity="3.1"/>
  </joint>
  <link name="upper_arm">
    <inertial><origin xyz="0 0 0.21"/><mass value="7.5"/><inertia ixx="0.13" iyy="0.13" izz="0.012" ixy="0" ixz="0" iyz="0"/></inertial>
  </link>
  <joint name="upper_arm_joint" type="revolute">
    <parent link="shoulder"/><child link="upper_arm"/><origin xyz="0 0.13 0"/><axis xyz="0 1 0"/>
    <limit lower="-3.1" upper="3.1" effort="150" velocity="3.1"/>
  </joint>
  <link name="forearm">
    <inertial><origin xyz="0 0 0.19"/><mass value="2.4"/><inertia ixx="0.035" iyy="0.035" izz="0.012" ixy="0" ixz="0" iyz="0"/></inertial>
  </link>
  <joint name="forearm_joint" type="revolute">
    <parent link="upper_arm"/><child link="forearm"/><origin xyz="0 -0.12 0.42"/><axis xyz="0 1 0"/>
    <limit lower="-3.1" upper="3.1" effort="150" velocity="3.1"/>
  </joint>
  <link name="wrist1">
    <inertial><origin xyz="0 0.1 0"/><mass value="1.2"/><inertia ixx="0.0025" iyy="0.0025" izz="0.0025" ixy="0" ixz="0" iyz="0"/></inertial>
  </link>
  <joint name="wrist1_joint" type="revolute">
    <parent link="forearm"/><child link="wrist1"/><origin xyz="0 0 0.39"/><axis xyz="0 1 0"/>
    <limit lower="-3.1" upper="3.1" effort="28" velocity="3.1"/>
  </joint>
  <link name="wrist2">
    <inertial><origin xyz="0 0 0.09"/><mass value="1.2"/><inertia ixx="0.0025" iyy="0.0025" izz="0.0025" ixy="0" ixz="0" iyz="0"/></inertial>
  </link>
  <joint name="wrist2_joint" type="revolute">
    <parent link="wrist1"/><child link="wrist2"/><origin xyz="0 0.12 0"/><axis xyz="0 0 1"/>
    <limit lower="-3.1" upper="3.1" effort="28" velocity="3.1"/>
  </joint>
  <link name="wrist3">
    <inertial><origin xyz="0 0.07 0"/><mass value="0.3"/><inertia ixx="0.0003" iyy="0.0003" izz="0.0003" ixy="0" ixz="0" iyz="0"/></inertial>
  </link>
  <joint name="wrist3_joint" type="revolute">
    <parent link="wrist2"/><child link="wrist3"/><origin xyz="0 0 0.1"/><axis xyz="0 1 0"/>
    <limit lower="-3.1" upper="3.1" effort="28" velocity="3.1"/>
  </joint>
</robot>
