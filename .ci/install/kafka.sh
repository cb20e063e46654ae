#!/usr/bin/env bash
# Installs the jars of Kafka's broker and tools, which internal/testing/kafkatest runs.
set -euo pipefail

version=4.1.1
dir="${GUST_TOOLS:-$HOME/.cache/gust-tools}/kafka"

apt_install() {
	local sudo=
	[ "$(id -u)" = 0 ] || sudo=sudo
	$sudo apt-get update -qq
	$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y "$@"
}
command -v java >/dev/null || apt_install default-jre-headless
[ "$(cat "$dir/version" 2>/dev/null)" = "$version" ] && exit 0
command -v mvn >/dev/null || apt_install maven

dependency() {
	echo "<dependency><groupId>$1</groupId><artifactId>$2</artifactId><version>$3</version></dependency>"
}
rm -rf "$dir"
mkdir -p "$dir"
cat >"$dir/pom.xml" <<POM
<project>
<modelVersion>4.0.0</modelVersion>
<groupId>gust</groupId><artifactId>kafka</artifactId><version>0</version>
<dependencies>
$(dependency org.apache.kafka kafka_2.13 $version)
$(dependency org.apache.kafka kafka-tools $version)
$(dependency org.slf4j slf4j-api 2.0.17)
$(dependency org.slf4j slf4j-simple 2.0.17)
</dependencies>
</project>
POM
mvn --batch-mode --quiet -f "$dir/pom.xml" org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies \
	-DoutputDirectory="$dir/libs" -DincludeScope=runtime -DexcludeArtifactIds=log4j-slf4j-impl,rocksdbjni
echo "$version" >"$dir/version"
