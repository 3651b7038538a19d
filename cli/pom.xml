<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.braid</groupId>
    <artifactId>braid-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>cli</artifactId>
  <description>The braid command and the install tree</description>

  <properties>
    <module.name>io.braid.cli</module.name>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.braid</groupId>
      <artifactId>transport-core</artifactId>
    </dependency>
    <dependency>
      <groupId>io.braid</groupId>
      <artifactId>transport-core</artifactId>
      <type>test-jar</type>
    </dependency>
    <dependency>
      <groupId>io.braid</groupId>
      <artifactId>transport-ucx-bridge</artifactId>
    </dependency>
    <dependency>
      <groupId>io.braid</groupId>
      <artifactId>nccl-net-shim</artifactId>
    </dependency>
    <dependency>
      <groupId>info.picocli</groupId>
      <artifactId>picocli</artifactId>
    </dependency>
    <dependency>
      <groupId>org.hdrhistogram</groupId>
      <artifactId>HdrHistogram</artifactId>
    </dependency>
  </dependencies>
</project>
