<?xml version="1.0"?>
<!-- By default a service drops its reply if it has not discovered the caller within 0.1 s. Busy cores take longer. -->
<profiles xmlns="http://www.eprosima.com">
  <data_writer profile_name="service">
    <qos><reliability><max_blocking_time><sec>10</sec></max_blocking_time></reliability></qos>
  </data_writer>
</profiles>
