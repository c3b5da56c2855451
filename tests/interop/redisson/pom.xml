<?xml version="1.0" encoding="UTF-8"?>
<!-- Pins the class path of RedissonPeer.java. test_redisson.py overrides the version. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>holdfast.tests</groupId>
  <artifactId>redisson-peer</artifactId>
  <version>0</version>
  <properties>
    <redisson>4.8.0</redisson>
  </properties>
  <dependencies>
    <dependency>
      <groupId>org.redisson</groupId>
      <artifactId>redisson</artifactId>
      <version>${redisson}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-nop</artifactId>
      <version>2.0.17</version>
    </dependency>
  </dependencies>
</project>
