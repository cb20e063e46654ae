#!/bin/sh
# Installs the jars of internal/testing/stormsuite. Where they cannot be had, the suite reports
# that it was not run. storm.sh, which runs before this, installs Storm's client.
set -eu
version=2.8.3
tools="${GUST_TOOLS:-$HOME/.cache/gust-tools}"
dir="$tools/stormsuite"

if ! command -v javac >/dev/null; then
	[ "$(id -u)" = 0 ] && as_root=env || as_root=sudo
	$as_root apt-get update -qq
	$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y default-jdk-headless >/dev/null
fi
stamp=$(cksum <"$0")
[ "$(cat "$dir/version" 2>/dev/null)" = "$stamp" ] && exit 0
rm -rf "$dir"
mkdir -p "$dir"

maven() {
	goal=$1
	shift
	mvn --batch-mode --quiet --global-settings "$tools/storm/settings.xml" -f "$dir/pom.xml" \
		"org.apache.maven.plugins:maven-dependency-plugin:3.8.1:$goal" "$@"
}

# fetch fills a folder with artifacts, each group:name:version, and with what they need but for a list of names.
fetch() {
	folder=$1 without=$2
	shift 2
	{
		echo "<project><modelVersion>4.0.0</modelVersion><groupId>gust</groupId><artifactId>suite</artifactId><version>0</version><dependencies>"
		printf '%s\n' "$@" | sed -E 's|(.*):(.*):(.*)|<dependency><groupId>\1</groupId><artifactId>\2</artifactId><version>\3</version></dependency>|'
		echo "</dependencies></project>"
	} >"$dir/pom.xml"
	maven copy-dependencies -DoutputDirectory="$dir/$folder" -DincludeScope=runtime -DexcludeArtifactIds="$without"
}

# Maven Central lacks the parent of Flux's POM, so this project stands in for it. Flux's jar holds what it needs.
fetch_flux() {
	cat >"$dir/pom.xml" <<POM
<project><modelVersion>4.0.0</modelVersion><artifactId>flux</artifactId><packaging>pom</packaging>
<parent><groupId>$storm</groupId><artifactId>storm</artifactId><version>$version</version><relativePath/></parent></project>
POM
	maven copy -Dartifact="$storm:flux-core:$version" -DoutputDirectory="$dir/app"
}

storm=org.apache.storm
# "app" goes into the suite's jar, "driver" goes beside it, "old" compiles one topology, and "server" is real Storm's daemons.
if fetch app slf4j-api,zstd-jni,snappy-java,lz4-java "$storm:storm-kafka-client:$version" "$storm:storm-jdbc:$version" \
	"$storm:storm-redis:$version" "$storm:multilang-python:$version" org.apache.kafka:kafka-clients:4.1.1 &&
	fetch_flux &&
	fetch driver checker-qual org.postgresql:postgresql:42.7.8 &&
	maven copy -Dartifact="$storm:storm-core:1.2.4" -DoutputDirectory="$dir/old" &&
	fetch server none "$storm:storm-server:$version" org.slf4j:slf4j-api:2.0.17; then
	echo "$stamp" >"$dir/version"
else
	echo "The jars of the Storm suite could not be had: going on without them" >&2
	touch "$dir/refused"
fi
