(ns gust.core
  "Spouts and bolts for Gust, or Storm, as functions. It needs the Java adapter's
  classes on the class path."
  (:require [clojure.string :as string]
            [clojure.walk :as walk])
  (:import (gust Bolt Component Component$Level Emit KeyedBolt KeyedBolt$Query KeyedBolt$TimerHandler Reject Spout Timer Tuple)))

(defn- from-json [value]
  (condp instance? value
    java.util.List (mapv from-json value)
    java.util.Map (into {} (map (fn [[k v]] [k (from-json v)])) value)
    value))

(defn- to-json [value]
  (walk/postwalk #(if (keyword? %) (name %) %) value))

(defn emit!
  "Emits values; keywords become strings. The options are :stream, :task, a spout's
  :id, a bolt's :anchors, and :need-tasks, which has it return the tasks reached."
  [^Component self values & {:keys [stream task id anchors need-tasks]}]
  (from-json (.send self (cond-> (Emit. (to-json (vec values)))
                           stream (.stream stream)
                           task (.task (int task))
                           (some? id) (.id (to-json id))
                           anchors (.anchors (mapv ::tuple anchors))
                           need-tasks (.needTasks)))))

(defn hold!
  "Keeps the current tuple from being acked: ack or fail it later, from any thread."
  [^Bolt self]
  (.hold self))

(defn ack! "Says that a held tuple is processed." [^Bolt self tuple] (.ack self (::tuple tuple)))

(defn fail! "Fails a tuple, so that it is replayed." [^Bolt self tuple] (.fail self (::tuple tuple)))

(defn end! "Says that only replays will follow. Storm does not know this." [^Spout self] (.end self))

(defn log!
  "Writes to the worker's log, at :trace, :debug, :info, :warn or :error."
  [^Component self level text]
  (.log self (Component$Level/valueOf (string/upper-case (name level))) (str text)))

(defn metric! "Reports a metric." [^Component self name value] (.metric self name (to-json value)))

(defn reject!
  "Makes the current tuple a dead letter, by throwing."
  [reason]
  (throw (Reject. (str reason))))

(defn current-key "Returns the fields of the current key, or nil." [^KeyedBolt self] (from-json (.key self)))

(defn watermark "Returns the input's watermark as an Instant, or nil." [^KeyedBolt self] (.watermark self))

(defn get-state
  "Returns a state's value for the current key, or nil."
  [^KeyedBolt self state]
  (from-json (.get (.state self) (name state))))

(defn set-state!
  "Sets a state for the current key. A keyword in the value fails the call, since it would come back as a string."
  [^KeyedBolt self state value]
  (.set (.state self) (name state) value))

(defn delete-state! "Removes a state's value." [^KeyedBolt self state] (.delete (.state self) (name state)))

(defn set-timer!
  "Sets a timer for the current key. It is a map of :at, an Instant, and optionally :tag and :event-time."
  [^KeyedBolt self {:keys [at tag event-time]}]
  (.setTimer self (Timer. at (str tag) (boolean event-time))))

(defn cancel-timer!
  "Removes a timer of the current key, if it is set."
  [^KeyedBolt self {:keys [at tag event-time]}]
  (.cancelTimer self (Timer. at (str tag) (boolean event-time))))

(defn- tuple-map [^Tuple t]
  {:values (from-json (.values t)) :source (.source t) :stream (.stream t) :task (.task t) ::tuple t})

(defn- call [hook & args]
  (when hook (apply hook args)))

(defn- serve [^Component component]
  (alter-var-root #'*out* (constantly *err*)) ; so that println cannot disturb the protocol
  (.run component))

(defn run-bolt
  "Serves the worker. The hooks are (process self tuple), and optionally (tick self)
  and (open self conf context). A tuple has :values, :source, :stream and :task.
  Returning acks it, and throwing fails it."
  [& {:keys [open process tick]}]
  (serve (proxy [Bolt] []
           (open [conf context] (call open this (from-json conf) (from-json context)))
           (tick [] (call tick this))
           (process [t] (process this (tuple-map t))))))

(defn run-keyed-bolt
  "Serves the worker as a bolt with keyed state. It has the hooks of run-bolt, and optionally
  (on-timer self timer) and :queries, a map from each query's name to (answer self args)."
  [& {:keys [open process tick on-timer queries]}]
  (let [^KeyedBolt bolt (proxy [KeyedBolt] []
                          (open [conf context] (call open this (from-json conf) (from-json context)))
                          (tick [] (call tick this))
                          (process [t] (process this (tuple-map t))))]
    (when on-timer
      (.onTimer bolt (reify KeyedBolt$TimerHandler
                       (handle [_ t] (on-timer bolt {:at (.at t) :tag (.tag t) :event-time (.eventTime t)})))))
    (doseq [[query answer] queries]
      (.serve bolt (name query) (reify KeyedBolt$Query
                                  (answer [_ args] (to-json (answer bolt (from-json args)))))))
    (serve bolt)))

(defn run-spout
  "Serves the worker. The hooks are (next self), and optionally (ack self id),
  (fail self id), (activate self), (deactivate self) and (open self conf context)."
  [& {:keys [open next ack fail activate deactivate]}]
  (serve (proxy [Spout] []
           (open [conf context] (call open this (from-json conf) (from-json context)))
           (next [] (next this))
           (ack [id] (call ack this (from-json id)))
           (fail [id] (call fail this (from-json id)))
           (activate [] (call activate this))
           (deactivate [] (call deactivate this)))))
