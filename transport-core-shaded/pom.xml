<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.braid</groupId>
    <artifactId>braid-parent</artifactId>
    <version>0.3.0</version>
  </parent>

  <artifactId>transport-core-shaded</artifactId>
  <description>transport-core with Netty and Agrona relocated, for hosts that bring their own</description>

  <properties>
    <module.name>io.braid</module.name>
    <host.libraries>${project.build.directory}/host-libraries</host.libraries>
    <host.netty.version>4.1.118.Final</host.netty.version>
    <core.jar>${project.basedir}/../transport-core/target/transport-core-${project.version}</core.jar>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.braid</groupId>
      <artifactId>transport-core</artifactId>
    </dependency>
    <!-- One jar serves both architectures, whichever builds it. -->
    <dependency>
      <groupId>io.netty</groupId>
      <artifactId>netty-transport-native-epoll</artifactId>
      <version>${netty.version}</version>
      <classifier>linux-x86_64</classifier>
    </dependency>
    <dependency>
      <groupId>io.netty</groupId>
      <artifactId>netty-tcnative-boringssl-static</artifactId>
      <version>${tcnative.version}</version>
      <classifier>linux-x86_64</classifier>
      <exclusions>
        <exclusion>
          <groupId>*</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>io.netty</groupId>
      <artifactId>netty-transport-native-epoll</artifactId>
      <version>${netty.version}</version>
      <classifier>linux-aarch_64</classifier>
    </dependency>
    <dependency>
      <groupId>io.netty</groupId>
      <artifactId>netty-tcnative-boringssl-static</artifactId>
      <version>${tcnative.version}</version>
      <classifier>linux-aarch_64</classifier>
      <exclusions>
        <exclusion>
          <groupId>*</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <!-- Named here, so that it stays in the published POM. -->
    <dependency>
      <groupId>net.java.dev.jna</groupId>
      <artifactId>jna</artifactId>
    </dependency>
    <dependency>
      <groupId>io.braid</groupId>
      <artifactId>transport-core</artifactId>
      <type>test-jar</type>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <resources>
      <resource>
        <directory>src/main/resources</directory>
      </resource>
      <resource>
        <directory>..</directory>
        <targetPath>META-INF</targetPath>
        <includes>
          <include>LICENSE</include>
        </includes>
      </resource>
    </resources>
    <plugins>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <!-- Otherwise a second build shades the first one's output, whose stale classes win. -->
          <forceCreation>true</forceCreation>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-shade-plugin</artifactId>
        <executions>
          <execution>
            <goals>
              <goal>shade</goal>
            </goals>
            <configuration>
              <artifactSet>
                <!-- JNA's native code is bound to its class names, so it cannot move. Braid runs without it. -->
                <excludes>
                  <exclude>net.java.dev.jna:*</exclude>
                </excludes>
              </artifactSet>
              <relocations>
                <relocation>
                  <pattern>io.netty</pattern>
                  <shadedPattern>io.braid.internal.shaded.io.netty</shadedPattern>
                </relocation>
                <relocation>
                  <pattern>org.agrona</pattern>
                  <shadedPattern>io.braid.internal.shaded.org.agrona</shadedPattern>
                </relocation>
                <!-- A relocated Netty looks for its native library under its package prefix. -->
                <relocation>
                  <pattern>META-INF/native/libnetty</pattern>
                  <shadedPattern>META-INF/native/libio_braid_internal_shaded_netty</shadedPattern>
                  <rawString>true</rawString>
                </relocation>
                <relocation>
                  <pattern>META-INF/license/</pattern>
                  <shadedPattern>META-INF/</shadedPattern>
                  <rawString>true</rawString>
                </relocation>
              </relocations>
              <filters>
                <filter>
                  <artifact>io.netty:*</artifact>
                  <includes>
                    <include>io/netty/**</include>
                    <include>META-INF/native/*</include>
                    <include>META-INF/license/LICENSE.boringssl.txt</include>
                  </includes>
                </filter>
                <filter>
                  <artifact>io.netty:*:*:linux-aarch_64</artifact>
                  <excludes>
                    <exclude>META-INF/license/*</exclude>
                  </excludes>
                </filter>
                <filter>
                  <artifact>org.agrona:*</artifact>
                  <includes>
                    <include>org/agrona/**</include>
                  </includes>
                </filter>
                <filter>
                  <artifact>io.braid:transport-core</artifact>
                  <excludes>
                    <exclude>META-INF/MANIFEST.MF</exclude>
                  </excludes>
                </filter>
              </filters>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <!-- An automatic module could not require jdk.unsupported and JNA, so its users would need flags. -->
      <plugin>
        <groupId>org.moditect</groupId>
        <artifactId>moditect-maven-plugin</artifactId>
        <version>1.2.2.Final</version>
        <executions>
          <execution>
            <phase>package</phase>
            <goals>
              <goal>add-module-info</goal>
            </goals>
            <configuration>
              <overwriteExistingFiles>true</overwriteExistingFiles>
              <module>
                <moduleInfoSource>
                  module io.braid {
                    requires com.sun.jna;
                    requires java.logging;
                    requires jdk.net;
                    requires jdk.unsupported;
                    exports io.braid;
                    exports io.braid.collective;
                    opens io.braid.internal.os to com.sun.jna;
                    uses io.braid.internal.backend.BackendProvider;
                  }
                </moduleInfoSource>
              </module>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <!-- The API is that of transport-core, and so are its sources and Javadoc. -->
      <plugin>
        <artifactId>maven-antrun-plugin</artifactId>
        <version>3.2.0</version>
        <executions>
          <execution>
            <id>attach-sources-and-javadoc</id>
            <phase>verify</phase>
            <goals>
              <goal>run</goal>
            </goals>
            <configuration>
              <target>
                <copy file="${core.jar}-sources.jar" tofile="${project.build.directory}/${project.build.finalName}-sources.jar"/>
                <copy file="${core.jar}-javadoc.jar" tofile="${project.build.directory}/${project.build.finalName}-javadoc.jar"/>
                <attachartifact file="${project.build.directory}/${project.build.finalName}-sources.jar" classifier="sources"/>
                <attachartifact file="${project.build.directory}/${project.build.finalName}-javadoc.jar" classifier="javadoc"/>
              </target>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <!-- What an application may have on its class path, for the tests. -->
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <executions>
          <execution>
            <phase>pre-integration-test</phase>
            <goals>
              <goal>copy</goal>
            </goals>
            <configuration>
              <outputDirectory>${host.libraries}/netty-4.1</outputDirectory>
              <artifactItems>
                <artifactItem>
                  <groupId>io.netty</groupId>
                  <artifactId>netty-common</artifactId>
                  <version>${host.netty.version}</version>
                </artifactItem>
                <artifactItem>
                  <groupId>io.netty</groupId>
                  <artifactId>netty-buffer</artifactId>
                  <version>${host.netty.version}</version>
                </artifactItem>
                <artifactItem>
                  <groupId>io.netty</groupId>
                  <artifactId>netty-transport</artifactId>
                  <version>${host.netty.version}</version>
                </artifactItem>
                <artifactItem>
                  <groupId>io.netty</groupId>
                  <artifactId>netty-transport-native-unix-common</artifactId>
                  <version>${host.netty.version}</version>
                </artifactItem>
                <artifactItem>
                  <groupId>io.netty</groupId>
                  <artifactId>netty-transport-classes-epoll</artifactId>
                  <version>${host.netty.version}</version>
                </artifactItem>
                <artifactItem>
                  <groupId>io.netty</groupId>
                  <artifactId>netty-transport-native-epoll</artifactId>
                  <version>${host.netty.version}</version>
                  <classifier>${netty.classifier}</classifier>
                </artifactItem>
                <artifactItem>
                  <groupId>org.agrona</groupId>
                  <artifactId>agrona</artifactId>
                  <version>2.2.4</version>
                  <outputDirectory>${host.libraries}/agrona-2</outputDirectory>
                </artifactItem>
              </artifactItems>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-failsafe-plugin</artifactId>
        <configuration>
          <useModulePath>false</useModulePath>
          <environmentVariables>
            <JAVA_TOOL_OPTIONS>-XX:TieredStopAtLevel=1 -XX:+UseSerialGC</JAVA_TOOL_OPTIONS>
          </environmentVariables>
          <systemPropertyVariables>
            <shaded.jar>${project.build.directory}/${project.build.finalName}.jar</shaded.jar>
            <plain.jar>${core.jar}.jar</plain.jar>
            <host.libraries>${host.libraries}</host.libraries>
          </systemPropertyVariables>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
