<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.braid</groupId>
    <artifactId>braid-parent</artifactId>
    <version>0.3.0</version>
  </parent>

  <artifactId>braid-integrations</artifactId>
  <packaging>pom</packaging>
  <description>Braid on Spark and DJL, with example trainers</description>

  <modules>
    <module>spark</module>
    <module>djl</module>
    <module>examples/common</module>
    <module>local-spark/3.5</module>
    <module>local-spark/4</module>
    <module>examples/spark-trainer</module>
    <module>examples/djl-trainer</module>
  </modules>

  <properties>
    <spark3.version>3.5.10</spark3.version>
    <spark4.version>4.3.0</spark4.version>
    <djl.version>0.36.0</djl.version>
    <pytorch.version>2.7.1</pytorch.version>
    <fashion.mnist>/usr/share/datasets/fashion-mnist</fashion.mnist>
  </properties>

  <build>
    <pluginManagement>
      <plugins>
        <plugin>
          <artifactId>maven-surefire-plugin</artifactId>
          <configuration>
            <environmentVariables>
              <DJL_OFFLINE>true</DJL_OFFLINE>
              <OPT_OUT_TRACKING>true</OPT_OUT_TRACKING>
            </environmentVariables>
          </configuration>
        </plugin>
        <plugin>
          <artifactId>maven-failsafe-plugin</artifactId>
          <configuration>
            <environmentVariables>
              <!-- Short-lived JVMs spend more on the optimising compiler than it gives back. -->
              <JAVA_TOOL_OPTIONS>-XX:TieredStopAtLevel=1 -XX:+UseSerialGC</JAVA_TOOL_OPTIONS>
              <DJL_OFFLINE>true</DJL_OFFLINE>
              <OPT_OUT_TRACKING>true</OPT_OUT_TRACKING>
            </environmentVariables>
            <systemPropertyVariables>
              <fashion.mnist>${fashion.mnist}</fashion.mnist>
            </systemPropertyVariables>
          </configuration>
        </plugin>
        <plugin>
          <artifactId>maven-dependency-plugin</artifactId>
          <executions>
            <execution>
              <id>jars</id>
              <phase>package</phase>
              <goals>
                <goal>copy-dependencies</goal>
              </goals>
              <configuration>
                <includeScope>runtime</includeScope>
                <outputDirectory>${project.build.directory}/jars</outputDirectory>
                <silent>true</silent>
              </configuration>
            </execution>
          </executions>
        </plugin>
      </plugins>
    </pluginManagement>
  </build>
</project>
