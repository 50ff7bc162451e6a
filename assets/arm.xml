<!-- A 7-joint arm with a parallel gripper, on a table whose top is the plane z = 0. -->
<mujoco model="arm">
  <compiler angle="radian" autolimits="true"/>
  <option timestep="0.002"/>

  <asset>
    <material name="shell" rgba="0.93 0.94 0.95 1"/>
    <material name="graphite" rgba="0.17 0.19 0.23 1"/>
    <material name="steel" rgba="0.62 0.65 0.7 1"/>
    <material name="accent" rgba="1 0.45 0.1 1"/>
    <texture name="worktop" type="2d" builtin="checker" width="256" height="256" mark="edge"
      rgb1="0.27 0.295 0.335" rgb2="0.32 0.345 0.385" markrgb="0.4 0.43 0.47"/>
    <material name="worktop" texture="worktop" texuniform="true" texrepeat="10 10"/>
  </asset>

  <default>
    <default class="arm">
      <joint damping="0.5" armature="0.2"/>
      <default class="wrist">
        <joint damping="0.2" armature="0.1"/>
      </default>
      <!-- The armature stands for the lead screw, and keeps the servo stable at long time steps. -->
      <default class="finger">
        <joint type="slide" range="0 0.04" damping="50" armature="0.6"/>
      </default>
      <default class="looks">
        <geom type="cylinder" material="shell" contype="0" conaffinity="0" group="2"/>
      </default>
      <!-- These touch the table and objects but not each other, which keeps a step cheap. -->
      <default class="collision">
        <geom type="capsule" contype="2" conaffinity="1" group="3"/>
        <default class="pad">
          <geom type="box" size="0.011 0.006 0.038" pos="0 0.006 0.038" friction="1.2" solimp="0.99 0.995 0.001" priority="1"/>
        </default>
      </default>
    </default>
  </default>

  <worldbody>
    <light pos="0.8 -0.6 2" dir="-0.4 0.3 -1" directional="true"/>
    <geom name="table" type="plane" size="1 1 0.05" group="3"/>
    <geom class="looks" type="box" size="0.6 0.55 0.012" pos="0.35 0 -0.012" material="worktop"/>
    <geom class="looks" type="box" size="0.612 0.562 0.018" pos="0.35 0 -0.021" material="graphite"/>

    <body name="base" childclass="arm">
      <inertial pos="0 0 0.06" mass="4" diaginertia="0.014 0.014 0.016"/>
      <geom class="looks" size="0.112" fromto="0 0 0 0 0 0.014" material="graphite"/>
      <geom class="looks" size="0.088" fromto="0 0 0.008 0 0 0.036" material="graphite"/>
      <geom class="looks" size="0.076" fromto="0 0 0.03 0 0 0.142"/>
      <geom class="looks" size="0.071" fromto="0 0 0.134 0 0 0.166" material="graphite"/>
      <geom class="looks" size="0.073" fromto="0 0 0.148 0 0 0.152" material="accent"/>
      <geom class="looks" size="0.006 0.003" pos="0.0705 0.0705 0.015" material="steel"/>
      <geom class="looks" size="0.006 0.003" pos="0.0705 -0.0705 0.015" material="steel"/>
      <geom class="looks" size="0.006 0.003" pos="-0.0705 0.0705 0.015" material="steel"/>
      <geom class="looks" size="0.006 0.003" pos="-0.0705 -0.0705 0.015" material="steel"/>

      <body name="shoulder" pos="0 0 0.15">
        <inertial pos="0 0 0.11" mass="3.6" diaginertia="0.022 0.02 0.009"/>
        <joint name="joint1" axis="0 0 1" range="-2.95 2.95"/>
        <geom class="looks" size="0.072" fromto="0 0 0.008 0 0 0.17"/>
        <geom class="looks" size="0.072" fromto="0 -0.078 0.17 0 0.078 0.17"/>
        <geom class="looks" size="0.0619" fromto="0 -0.085 0.17 0 0.085 0.17" material="graphite"/>
        <geom class="looks" size="0.0403" fromto="0 -0.087 0.17 0 0.087 0.17" material="accent"/>
        <geom class="looks" size="0.0331" fromto="0 -0.089 0.17 0 0.089 0.17" material="graphite"/>
        <geom name="shoulder" class="collision" size="0.076" fromto="0 0 -0.06 0 0 0.17"/>

        <body name="upper_arm" pos="0 0 0.17">
          <inertial pos="0 0 0.07" mass="3" diaginertia="0.019 0.017 0.007"/>
          <joint name="joint2" axis="0 1 0" range="-2.1 2.1"/>
          <geom class="looks" size="0.0735" fromto="0 -0.045 0 0 0.045 0" material="graphite"/>
          <geom class="looks" size="0.059" fromto="0 0 0 0 0 0.085" material="graphite"/>
          <geom class="looks" size="0.058" fromto="0 0 0.08 0 0 0.192"/>
          <geom class="looks" size="0.054" fromto="0 0 0.184 0 0 0.216" material="graphite"/>
          <geom class="looks" size="0.056" fromto="0 0 0.198 0 0 0.202" material="accent"/>

          <body name="elbow" pos="0 0 0.2">
            <inertial pos="0 0 0.12" mass="2.5" diaginertia="0.015 0.014 0.005"/>
            <joint name="joint3" axis="0 0 1" range="-2.95 2.95"/>
            <geom class="looks" size="0.056" fromto="0 0 0.008 0 0 0.2"/>
            <geom class="looks" size="0.057" fromto="0 -0.06 0.2 0 0.06 0.2"/>
            <geom class="looks" size="0.049" fromto="0 -0.067 0.2 0 0.067 0.2" material="graphite"/>
            <geom class="looks" size="0.0319" fromto="0 -0.069 0.2 0 0.069 0.2" material="accent"/>
            <geom class="looks" size="0.0262" fromto="0 -0.071 0.2 0 0.071 0.2" material="graphite"/>
            <geom name="upper_arm" class="collision" size="0.06" fromto="0 0 -0.14 0 0 0.2"/>

            <body name="forearm" pos="0 0 0.2">
              <inertial pos="0 0 0.07" mass="2" diaginertia="0.011 0.01 0.0035"/>
              <joint name="joint4" axis="0 1 0" range="-2.75 2.75"/>
              <geom class="looks" size="0.0585" fromto="0 -0.036 0 0 0.036 0" material="graphite"/>
              <geom class="looks" size="0.047" fromto="0 0 0 0 0 0.072" material="graphite"/>
              <geom class="looks" size="0.046" fromto="0 0 0.066 0 0 0.182"/>
              <geom class="looks" size="0.042" fromto="0 0 0.174 0 0 0.206" material="graphite"/>
              <geom class="looks" size="0.044" fromto="0 0 0.188 0 0 0.192" material="accent"/>

              <body name="wrist" pos="0 0 0.19">
                <inertial pos="0 0 0.11" mass="1.4" diaginertia="0.007 0.0065 0.002"/>
                <joint name="joint5" class="wrist" axis="0 0 1" range="-2.95 2.95"/>
                <geom class="looks" size="0.044" fromto="0 0 0.008 0 0 0.19"/>
                <geom class="looks" size="0.045" fromto="0 -0.047 0.19 0 0.047 0.19"/>
                <geom class="looks" size="0.0387" fromto="0 -0.054 0.19 0 0.054 0.19" material="graphite"/>
                <geom class="looks" size="0.0252" fromto="0 -0.056 0.19 0 0.056 0.19" material="accent"/>
                <geom class="looks" size="0.0207" fromto="0 -0.058 0.19 0 0.058 0.19" material="graphite"/>
                <geom name="forearm" class="collision" size="0.05" fromto="0 0 -0.14 0 0 0.19"/>

                <body name="flange" pos="0 0 0.19">
                  <inertial pos="0 0 0.02" mass="0.9" diaginertia="0.0016 0.0014 0.0011"/>
                  <joint name="joint6" class="wrist" axis="0 1 0" range="-2.2 2.2"/>
                  <geom class="looks" size="0.0465" fromto="0 -0.029 0 0 0.029 0" material="graphite"/>
                  <geom class="looks" size="0.037" fromto="0 0 0 0 0 0.058" material="graphite"/>
                  <geom class="looks" size="0.037" fromto="0 0 0.054 0 0 0.074"/>
                  <geom class="looks" size="0.034" fromto="0 0 0.07 0 0 0.08" material="accent"/>

                  <body name="hand" pos="0 0 0.08">
                    <inertial pos="0 0 0.035" mass="0.7" diaginertia="0.0012 0.0005 0.0011"/>
                    <joint name="joint7" class="wrist" axis="0 0 1" range="-3.05 3.05"/>
                    <geom class="looks" size="0.032" fromto="0 0 -0.002 0 0 0.02" material="steel"/>
                    <geom class="looks" type="box" size="0.025 0.06 0.017" pos="0 0 0.035"/>
                    <geom class="looks" type="box" size="0.022 0.064 0.009" pos="0 0 0.053" material="graphite"/>
                    <geom class="looks" type="box" size="0.0255 0.022 0.002" pos="0 0 0.034" material="graphite"/>
                    <geom name="palm" class="collision" type="box" size="0.025 0.06 0.022" pos="0 0 0.04"/>
                    <site name="tool" pos="0 0 0.125" size="0.004" group="4"/>

                    <body name="left_finger" pos="0 0 0.062">
                      <inertial pos="0 0.007 0.03" mass="0.05" diaginertia="3e-5 3e-5 5e-6"/>
                      <joint name="left_finger" class="finger" axis="0 1 0"/>
                      <geom class="looks" type="box" size="0.013 0.011 0.008" pos="0 0.011 0.006" material="steel"/>
                      <geom class="looks" type="box" size="0.0105 0.0048 0.037" pos="0 0.0072 0.038" material="steel"/>
                      <geom class="looks" type="box" size="0.011 0.002 0.016" pos="0 0.002 0.06" material="accent"/>
                      <geom name="left_finger" class="pad"/>
                    </body>
                    <body name="right_finger" pos="0 0 0.062" quat="0 0 0 1">
                      <inertial pos="0 0.007 0.03" mass="0.05" diaginertia="3e-5 3e-5 5e-6"/>
                      <joint name="right_finger" class="finger" axis="0 1 0"/>
                      <geom class="looks" type="box" size="0.013 0.011 0.008" pos="0 0.011 0.006" material="steel"/>
                      <geom class="looks" type="box" size="0.0105 0.0048 0.037" pos="0 0.0072 0.038" material="steel"/>
                      <geom class="looks" type="box" size="0.011 0.002 0.016" pos="0 0.002 0.06" material="accent"/>
                      <geom name="right_finger" class="pad"/>
                    </body>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <actuator>
    <position name="joint1" joint="joint1" kp="2000" kv="120" ctrlrange="-2.95 2.95" forcerange="-100 100"/>
    <position name="joint2" joint="joint2" kp="2000" kv="120" ctrlrange="-2.1 2.1" forcerange="-100 100"/>
    <position name="joint3" joint="joint3" kp="1200" kv="60" ctrlrange="-2.95 2.95" forcerange="-70 70"/>
    <position name="joint4" joint="joint4" kp="1200" kv="60" ctrlrange="-2.75 2.75" forcerange="-70 70"/>
    <position name="joint5" joint="joint5" kp="300" kv="10" ctrlrange="-2.95 2.95" forcerange="-25 25"/>
    <position name="joint6" joint="joint6" kp="300" kv="10" ctrlrange="-2.2 2.2" forcerange="-25 25"/>
    <position name="joint7" joint="joint7" kp="200" kv="8" ctrlrange="-3.05 3.05" forcerange="-15 15"/>
    <!-- A spring on each finger centres what they hold: 24 N on a 4 cm cube. -->
    <position name="left_finger" joint="left_finger" kp="1200" ctrlrange="0 0.04" forcerange="-40 40"/>
    <position name="right_finger" joint="right_finger" kp="1200" ctrlrange="0 0.04" forcerange="-40 40"/>
  </actuator>

  <custom>
    <numeric name="speed_limit:joint1" data="2.5"/>
    <numeric name="speed_limit:joint2" data="2.5"/>
    <numeric name="speed_limit:joint3" data="2.5"/>
    <numeric name="speed_limit:joint4" data="2.5"/>
    <numeric name="speed_limit:joint5" data="3"/>
    <numeric name="speed_limit:joint6" data="3"/>
    <numeric name="speed_limit:joint7" data="3.5"/>
  </custom>

  <keyframe>
    <key name="home" qpos="0 0.38852 0 1.84964 0 0.90343 0 0.04 0.04" ctrl="0 0.38852 0 1.84964 0 0.90343 0 0.04 0.04"/>
  </keyframe>
</mujoco>
