package java

// libraries are storm-client and its run-time dependencies in Maven, except the
// multilang jars. Those jars hold scripts, which a topology's own jar brings.
var libraries = []library{
	{"com.rabbitmq", "amqp-client", "5.26.0", "2e201b3f7fd26883c2845278aba1ecaaaf97be15d23d4cabf8e7e0b9a611b62e"},
	{"org.bouncycastle", "bcpkix-jdk18on", "1.82", "bdc723e20834832ac6af136cb5b5ff05e43b71d4fa151cc6510d9212ee086e63"},
	{"org.bouncycastle", "bcprov-jdk18on", "1.82", "14cde2fdfaa8890480a8e5b67aceef0c90f96682c1e23c133bafdc9e0b3255ce"},
	{"org.bouncycastle", "bcutil-jdk18on", "1.82", "4420691958ad1c0ba275a6d6d8a6317adbdbdc9277055b6a72aa89c88cda8c7d"},
	{"com.sun.activation", "jakarta.activation", "1.2.1", "d84d4ba8b55cdb7fdcbb885e6939386367433f56f5ab8cfdc302a7c3587fa92b"},
	{"jakarta.activation", "jakarta.activation-api", "1.2.1", "8b0a0f52fa8b05c5431921a063ed866efaa41dadf2e3a7ee3e1961f2b0d9645b"},
	{"jakarta.xml.bind", "jakarta.xml.bind-api", "4.0.4", "c507ca69a8c6dd11bf4afeec9e0d412c4fa3933fffb0a84680ea5727e8472124"},
	{"javax.annotation", "javax.annotation-api", "1.3.2", "e04ba5195bcd555dc95650f7cc614d151e4bcd52d29a10b8aa2197f3ab89ab9b"},
	{"org.jspecify", "jspecify", "1.0.0", "1fad6e6be7557781e4d33729d49ae1cdc8fdda6fe477bb0cc68ce351eafdfbab"},
	{"com.esotericsoftware", "kryo", "5.6.2", "4e8b1d2f4977187af8a51a957329722dc1cdc56a7c94fbb5a791e82897629cff"},
	{"org.apache.logging.log4j", "log4j-api", "2.25.2", "9fd66c9fe0bea06fa9666c147989a46cafaa92b4a88753697d3945cc43338cbb"},
	{"org.apache.logging.log4j", "log4j-core", "2.25.2", "e50db7701430ff907981850ef527a41d51a53dd0017f53a0860afcbab8570277"},
	{"org.slf4j", "log4j-over-slf4j", "2.0.17", "cbf30eaf95357ab7babf9be123da9cc702f0fe83b23392b7a62589d60b5862d1"},
	{"org.apache.logging.log4j", "log4j-slf4j2-impl", "2.25.2", "faffe8c867d59f813fb4bd1edf5354bfe86125811a7c9b305e5d225da8e7ea54"},
	{"io.dropwizard.metrics", "metrics-core", "4.2.37", "3c70d19049d10f474ab803706b9c0677bcf5fd9e1afeb4f6c496f62e38b27678"},
	{"io.dropwizard.metrics", "metrics-graphite", "4.2.37", "75b93cbf33760173e7ab448326bd5bfc9334b054c4ce0348eb907d907db85218"},
	{"io.dropwizard.metrics", "metrics-jmx", "4.2.37", "26f96d12d14c18940778521454e08ddfc6022666557d8c6f06caf3a8a322603a"},
	{"io.dropwizard.metrics", "metrics-jvm", "4.2.37", "5428a69086194193fcde3a0efc51520f5cf6a0453c928d65fbe52f8325f57537"},
	{"com.esotericsoftware", "minlog", "1.3.1", "5d4d632cfbebfe0a7644501cc303570b691406181bee65e9916b921c767d7c72"},
	{"org.objenesis", "objenesis", "3.4", "95488102feaf2e2858adf6b299353677dac6c15294006f8ed1c5556f8e3cd251"},
	{"com.esotericsoftware", "reflectasm", "1.11.9", "712b44da79a5b7f47a28cbfcb3d8ecfc872fae349c48aa4d3e38a5d69956afce"},
	{"org.slf4j", "slf4j-api", "2.0.17", "7b751d952061954d5abfed7181c1f645d336091b679891591d63329c622eb832"},
	{"org.apache.storm", "storm-client", StormVersion, "d46b78a04fa8fee470a4eb1bb4e2ba6ed13682d8a61c18857785b7b154257594"},
	{"org.apache.storm", "storm-shaded-deps", StormVersion, "9d97a492159e7664a2cca8368d519023ae17ac2e9de6c4ce2b318ffdacf591ec"},
}
