<?xml version="1.0"?>
<!-- The reference robot. base_link is on the floor under the axle's midpoint.
     A robot config rescales this file as it is loaded: see sweeper_rl/worlds/urdf.py. -->
<robot name="sweeper">
  <material name="shell"><color rgba="0.16 0.42 0.75 1"/></material>
  <material name="rubber"><color rgba="0.1 0.1 0.1 1"/></material>
  <material name="bristle"><color rgba="0.95 0.6 0.1 1"/></material>

  <link name="base_link">
    <inertial>
      <origin xyz="-0.025 0 0.04"/><mass value="3.246"/>
      <inertia ixx="0.022" iyy="0.022" izz="0.04" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.05"/><geometry><cylinder radius="0.17" length="0.07"/></geometry><material name="shell"/>
    </visual>
    <collision><origin xyz="0 0 0.05"/><geometry><cylinder radius="0.17" length="0.07"/></geometry></collision>
  </link>

  <!-- Wheels collide as spheres: one point of contact keeps the track exact. -->
  <link name="left_wheel">
    <inertial>
      <mass value="0.1"/><inertia ixx="0.00004" iyy="0.00006" izz="0.00004" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin rpy="1.570796 0 0"/><geometry><cylinder radius="0.035" length="0.02"/></geometry><material name="rubber"/>
    </visual>
    <collision><geometry><sphere radius="0.035"/></geometry></collision>
  </link>
  <joint name="left_wheel_joint" type="continuous">
    <parent link="base_link"/><child link="left_wheel"/><origin xyz="0 0.115 0.035"/><axis xyz="0 1 0"/>
  </joint>

  <link name="right_wheel">
    <inertial>
      <mass value="0.1"/><inertia ixx="0.00004" iyy="0.00006" izz="0.00004" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin rpy="1.570796 0 0"/><geometry><cylinder radius="0.035" length="0.02"/></geometry><material name="rubber"/>
    </visual>
    <collision><geometry><sphere radius="0.035"/></geometry></collision>
  </link>
  <joint name="right_wheel_joint" type="continuous">
    <parent link="base_link"/><child link="right_wheel"/><origin xyz="0 -0.115 0.035"/><axis xyz="0 1 0"/>
  </joint>

  <link name="caster">
    <inertial>
      <mass value="0.05"/><inertia ixx="0.000005" iyy="0.000005" izz="0.000005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><geometry><sphere radius="0.015"/></geometry><material name="rubber"/></visual>
    <collision><geometry><sphere radius="0.015"/></geometry></collision>
  </link>
  <joint name="caster_joint" type="fixed">
    <parent link="base_link"/><child link="caster"/><origin xyz="-0.14 0 0.015"/>
  </joint>

  <!-- The skid clears the floor by 1 mm, and catches the nose in a hard stop. -->
  <link name="skid">
    <inertial>
      <mass value="0.001"/><inertia ixx="1e-7" iyy="1e-7" izz="1e-7" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><geometry><sphere radius="0.015"/></geometry><material name="rubber"/></visual>
    <collision><geometry><sphere radius="0.015"/></geometry></collision>
  </link>
  <joint name="skid_joint" type="fixed">
    <parent link="base_link"/><child link="skid"/><origin xyz="0.14 0 0.016"/>
  </joint>

  <!-- A link with no inertial would weigh 1 kg in PyBullet. -->
  <link name="roller">
    <inertial>
      <mass value="0.001"/><inertia ixx="1e-7" iyy="1e-7" izz="1e-7" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><geometry><box size="0.06 0.3 0.085"/></geometry><material name="bristle"/></visual>
  </link>
  <joint name="roller_joint" type="fixed">
    <parent link="base_link"/><child link="roller"/><origin xyz="0.05 0 0.044"/>
  </joint>

  <link name="laser">
    <inertial>
      <mass value="0.001"/><inertia ixx="1e-7" iyy="1e-7" izz="1e-7" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><geometry><cylinder radius="0.035" length="0.03"/></geometry><material name="rubber"/></visual>
  </link>
  <joint name="laser_joint" type="fixed">
    <parent link="base_link"/><child link="laser"/><origin xyz="0 0 0.1" rpy="0 0 0"/>
  </joint>

  <link name="imu_link">
    <inertial>
      <mass value="0.001"/><inertia ixx="1e-7" iyy="1e-7" izz="1e-7" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="imu_joint" type="fixed">
    <parent link="base_link"/><child link="imu_link"/><origin xyz="0 0 0.05"/>
  </joint>
</robot>
