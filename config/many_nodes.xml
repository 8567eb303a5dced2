<?xml version="1.0"?>
<!-- For Fast DDS. Limited to localhost, it looks only for the first 32 processes, and a team of eight has more. -->
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>many_nodes</transport_id>
      <type>UDPv4</type>
      <maxInitialPeersRange>64</maxInitialPeersRange>
      <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="many_nodes" is_default_profile="true">
    <rtps>
      <userTransports><transport_id>many_nodes</transport_id></userTransports>
    </rtps>
  </participant>
</profiles>
