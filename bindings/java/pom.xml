<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <groupId>runnel</groupId>
  <artifactId>runnel</artifactId>
  <version>0.1.0</version>
  <name>Runnel</name>
  <description>Runs TensorFlow models: Runnel's C++ API for Java, with the native library.</description>
  <licenses>
    <license>
      <name>Apache-2.0</name>
    </license>
  </licenses>

  <properties>
    <maven.compiler.release>17</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <javacpp.version>1.5.14</javacpp.version>
    <runnel.root>${project.basedir}/../..</runnel.root>
    <!-- Where CMake has built librunnel. -->
    <runnel.build>${runnel.root}/build</runnel.build>
    <generated>${project.build.directory}/generated</generated>
  </properties>

  <dependencies>
    <!-- Optional, since the jar carries what it needs of it. -->
    <dependency>
      <groupId>org.bytedeco</groupId>
      <artifactId>javacpp</artifactId>
      <version>${javacpp.version}</version>
      <optional>true</optional>
    </dependency>
  </dependencies>

  <build>
    <directory>${runnel.build}/java</directory>

    <plugins>
      <plugin>
        <artifactId>maven-resources-plugin</artifactId>
        <version>3.3.1</version>
      </plugin>

      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.14.1</version>
        <configuration>
          <compilerArgs>
            <arg>-Xlint:all,-classfile</arg>
            <arg>-Werror</arg>
          </compilerArgs>
        </configuration>
        <executions>
          <execution>
            <id>generator</id>
            <phase>initialize</phase>
            <goals>
              <goal>compile</goal>
            </goals>
            <configuration>
              <compileSourceRoots>src/generator/java</compileSourceRoots>
              <outputDirectory>${project.build.directory}/generator</outputDirectory>
            </configuration>
          </execution>
          <execution>
            <id>default-compile</id>
            <configuration>
              <compileSourceRoots>
                <root>src/main/java</root>
                <root>${generated}/java</root>
              </compileSourceRoots>
            </configuration>
          </execution>
        </executions>
      </plugin>

      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>exec-maven-plugin</artifactId>
        <version>3.5.1</version>
        <executions>
          <execution>
            <id>generate</id>
            <phase>generate-sources</phase>
            <goals>
              <goal>java</goal>
            </goals>
            <configuration>
              <additionalClasspathElements>${project.build.directory}/generator</additionalClasspathElements>
              <mainClass>runnel.generator.Generator</mainClass>
              <arguments>
                <argument>${project.basedir}</argument>
                <argument>${runnel.root}/include</argument>
                <argument>${runnel.build}</argument>
                <argument>${generated}</argument>
              </arguments>
            </configuration>
          </execution>
          <execution>
            <id>bundle</id>
            <phase>prepare-package</phase>
            <goals>
              <goal>exec</goal>
            </goals>
            <configuration>
              <executable>cmake</executable>
              <commandlineArgs>
                --install "${runnel.build}" --component bundle --strip
                --prefix "${project.build.outputDirectory}/runnel/${javacpp.platform}"
              </commandlineArgs>
            </configuration>
          </execution>
        </executions>
      </plugin>

      <plugin>
        <groupId>org.bytedeco</groupId>
        <artifactId>javacpp</artifactId>
        <version>${javacpp.version}</version>
        <executions>
          <execution>
            <phase>process-classes</phase>
            <goals>
              <goal>build</goal>
            </goals>
            <configuration>
              <classPath>${project.build.outputDirectory}</classPath>
              <classOrPackageNames>runnel.Calls,runnel.Listener</classOrPackageNames>
              <includePaths>
                <path>${generated}</path>
                <path>${project.basedir}/src/main/cpp</path>
                <path>${runnel.root}/include</path>
              </includePaths>
              <linkPath>${runnel.build}/lib</linkPath>
              <propertyKeysAndValues>
                <property>
                  <name>platform.compiler.default</name>
                  <value>-std=c++20 -O1 -s -fvisibility=hidden -Wno-unused-variable</value>
                </property>
                <!-- The library is looked for beside the JNI code, and not where it was built. -->
                <property>
                  <name>platform.linkpath.prefix2</name>
                  <value>-L</value>
                </property>
              </propertyKeysAndValues>
            </configuration>
          </execution>
        </executions>
      </plugin>

      <!-- The tests run against the finished jar; see tests/test_java.py at the top. -->
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <version>3.5.4</version>
        <executions>
          <execution>
            <id>default-test</id>
            <phase>none</phase>
          </execution>
        </executions>
      </plugin>

      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <version>3.4.2</version>
        <configuration>
          <archive>
            <manifestEntries>
              <Automatic-Module-Name>runnel</Automatic-Module-Name>
            </manifestEntries>
          </archive>
        </configuration>
      </plugin>

      <plugin>
        <artifactId>maven-shade-plugin</artifactId>
        <version>3.6.1</version>
        <executions>
          <execution>
            <goals>
              <goal>shade</goal>
            </goals>
            <configuration>
              <createDependencyReducedPom>false</createDependencyReducedPom>
              <outputFile>${runnel.build}/dist/runnel-${project.version}.jar</outputFile>
              <filters>
                <filter>
                  <artifact>org.bytedeco:javacpp</artifact>
                  <includes>
                    <include>org/**</include>
                  </includes>
                </filter>
              </filters>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
