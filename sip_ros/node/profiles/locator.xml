<?xml version="1.0" encoding="UTF-8"?>
<!-- Whatever transports ROS 2 adds, others are told to send to us by UDP. -->
<profiles xmlns="http://www.eprosima.com">
  <participant profile_name="sip_ros" is_default_profile="true">
    <rtps>
      <defaultUnicastLocatorList><locator><udpv4/></locator></defaultUnicastLocatorList>
    </rtps>
  </participant>
</profiles>
