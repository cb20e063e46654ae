# frozen_string_literal: true

require 'json'

# Spouts and bolts for Gust, or Storm, in Ruby. Copy this file beside your scripts.
module Gust
  Tuple = Struct.new(:id, :source, :stream, :task, :values)
  # A timer that is due. Its time is a Time.
  Timer = Struct.new(:at, :tag, :event_time)

  # Raise it to make the current tuple a dead letter, which is not replayed. Storm only fails the tuple.
  class Reject < StandardError; end

  # State or timers were used in a way that Gust cannot keep.
  class StateError < StandardError; end

  # What spouts and bolts share.
  class Component
    LEVELS = { trace: 0, debug: 1, info: 2, warn: 3, error: 4 }.freeze

    attr_reader :conf, :context

    # Called once, when conf and context are set.
    def open; end

    # Writes to the worker's log.
    def log(text, level = :info)
      gust_send(command: 'log', msg: text.to_s, level: LEVELS.fetch(level))
    end

    # Reports a metric.
    def metric(name, value)
      gust_send(command: 'metrics', name: name, params: value)
    end

    # Serves the worker until it closes the input.
    def run
      # The protocol keeps the real output, so that puts cannot disturb it.
      @gust_output = $stdout.dup.binmode
      @gust_output.sync = true
      $stdout.reopen($stderr)
      $stdin.set_encoding('UTF-8')
      @gust_writing = Mutex.new
      @gust_waiting = []

      hello = gust_read
      @conf, @context, pid_dir = hello.values_at('conf', 'context', 'pidDir')
      File.write(File.join(pid_dir, Process.pid.to_s), '')
      gust_send(pid: Process.pid, **gust_greeting(hello))
      open
      loop { gust_handle(@gust_waiting.shift || gust_read) }
    end

    private

    def gust_greeting(_hello)
      {}
    end

    def gust_report(error)
      gust_send(command: 'error', msg: error.full_message(highlight: false).scrub)
    end

    # Fails a tuple with an exception.
    def gust_fail(id, error)
      return gust_send(command: 'fail', id: id, reject: true, msg: error.message.scrub) if error.is_a?(Reject)

      gust_report(error)
      gust_send(command: 'fail', id: id)
    end

    def gust_read
      text = $stdin.gets("\nend\n", chomp: true) or exit
      JSON.parse(text, allow_nan: true)
    end

    def gust_send(message)
      gust_write(JSON.generate(message, allow_nan: true))
    end

    def gust_write(text)
      @gust_writing.synchronize { @gust_output.write("#{text}\nend\n") }
    end

    def gust_emit(values, need_tasks, fields)
      raise TypeError, "emit takes an array of values, not #{values.inspect}" unless values.is_a?(Array)

      gust_send(command: 'emit', tuple: values, need_task_ids: need_tasks, **fields.compact)
      return unless need_tasks
      return [fields[:task]] if fields[:task]

      # Tuples that were sent earlier come before the answer.
      until (answer = gust_read).is_a?(Array)
        @gust_waiting << answer
      end
      answer
    end
  end

  # Define process(tuple). Returning acks the tuple, and raising fails it.
  class Bolt < Component
    # Called every topology.tick.tuple.freq.secs.
    def tick; end

    # Keeps the current tuple from being acked: ack or fail it later, from any thread.
    def hold
      @gust_held = true
    end

    # Emits values, anchored to the current tuple unless anchors lists others. With
    # need_tasks it returns the ids of the tasks reached. Another thread must give
    # anchors, and cannot use need_tasks.
    def emit(values, stream: nil, anchors: [@gust_current].compact, task: nil, need_tasks: false)
      gust_emit(values, need_tasks, { anchors: anchors.map(&:id), stream: stream, task: task })
    end

    # Says that a held tuple is processed.
    def ack(tuple)
      gust_settle('ack', tuple)
    end

    # Fails a tuple, so that it is replayed.
    def fail(tuple)
      gust_settle('fail', tuple)
    end

    private

    def gust_settle(verdict, tuple)
      @gust_current = nil if tuple.equal?(@gust_current)
      gust_send(command: verdict, id: tuple.id)
    end

    def gust_handle(message)
      return gust_send(command: 'sync') if message['stream'] == '__heartbeat'

      tuple = @gust_current = Tuple.new(*message.values_at('id', 'comp', 'stream', 'task', 'tuple'))
      @gust_held = false
      tuple.stream == '__tick' ? tick : process(tuple)
      ack(tuple) if @gust_current && !@gust_held
    rescue StandardError => e
      @gust_current ? gust_fail(tuple.id, e) : gust_report(e)
    ensure
      @gust_current = nil
    end
  end

  # The values of the current key, by the names that the topology declares.
  #
  # A value is made of Hash with String keys, Array, String, Integer, Float, true, false and nil.
  # It may be changed in place. Each call gets a new copy, in which the keys of hashes are sorted.
  class State
    MAX_DEPTH = 60
    DELETED = Object.new.freeze

    # Returns a copy of value with sorted hashes, or raises if JSON would change it.
    def self.normalize(value, path, depth = 0)
      case value
      when Integer, Float, true, false, nil then return value
      when String then return value if value.ascii_only? || (value.encoding == Encoding::UTF_8 && value.valid_encoding?)
      when Array, Hash then return normalize_items(value, path, depth + 1)
      end
      raise StateError, "#{path} has the type #{value.class}: use Hash, Array, String in UTF-8, Integer, Float, true, false or nil"
    end

    def self.normalize_items(value, path, depth)
      raise StateError, "#{path} is nested more than #{MAX_DEPTH} levels deep, or contains itself" if depth > MAX_DEPTH
      return value.each_with_index.map { |item, i| normalize(item, "#{path}[#{i}]", depth) } if value.is_a?(Array)
      raise StateError, "#{path} has a default, which would be lost" if !value.default.nil? || value.default_proc
      raise StateError, "#{path} has a key that is not a String" unless value.keys.all?(String)

      value.keys.sort.to_h { |key| [normalize(key, path), normalize(value[key], "#{path}[#{key.inspect}]", depth)] }
    end
    private_class_method :normalize_items

    # stored is the key's entry in the bolt's cache, or nil without a key. It holds each value
    # as JSON, so that only commit can change what the next call sees.
    def initialize(names, stored, read_only)
      @names = names
      @stored = stored
      @read_only = read_only
      @touched = {}
    end

    def key?(name)
      name = declared(name)
      @touched.key?(name) ? !DELETED.equal?(@touched[name]) : @stored.key?(name)
    end

    # Returns a value, or nil if the key has none.
    def [](name)
      return unless key?(name)

      @touched.fetch(name.to_s) { @touched[name.to_s] = JSON.parse(@stored[name.to_s], allow_nan: true) }
    end

    def []=(name, value)
      raise StateError, 'a query cannot change state' if @read_only

      @touched[declared(name)] = value
    end

    # Removes a value, and returns it.
    def delete(name)
      self[name].tap { self[name] = DELETED }
    end

    def clear
      @names.each { |name| self[name] = DELETED }
    end

    # Yields the fields of the call's ack, and stores its changes unless the block raises.
    def commit
      deleted, kept = @touched.keys.partition { |name| DELETED.equal?(@touched[name]) }
      values = kept.to_h { |name| [name, State.normalize(@touched[name], "state[#{name.inspect}]")] }
      texts = values.transform_values { |value| JSON.generate(value, allow_nan: true) }
      yield set: values.reject { |name, _| texts[name] == @stored[name] }, delete: deleted
      deleted.each { |name| @stored.delete(name) }
      @stored&.update(texts)
    end

    private

    def declared(name)
      raise StateError, "no state is named #{name.inspect}; the topology declares #{@names}" unless @names.include?(name.to_s)
      raise StateError, 'no key is in scope: only a tuple that is grouped by key, a timer or a query has one' unless @stored

      name.to_s
    end
  end

  # A bolt with keyed state, timers and queries, which only Gust can run. Define process(tuple), and
  # on_timer(timer) to use timers. Returning acks the tuple and stores what it has changed. Raising
  # fails it, and changes no state or timer. The topology must declare the names of the bolt's states.
  class KeyedBolt < Component
    # The worker kills a child that passes its limits. These are checked first, so that only the call fails.
    MAX_MESSAGE = 16 << 20
    MAX_TAG = 16 << 10
    MAX_SECONDS = (2**63) / (10**9)

    # key has the values of the fields that the input is grouped by. watermark is a Time, or nil before the first.
    attr_reader :state, :key, :watermark

    # Defines a query. Its block takes the arguments, can read the key's state, and returns a JSON value.
    def self.query(name, &block)
      define_method("gust_query_#{name}", &block)
    end

    # Called every topology.tick.tuple.freq.secs, with no key in scope.
    def tick; end

    # Emits values, anchored to the current tuple if there is one.
    def emit(values, stream: nil, task: nil)
      raise 'a KeyedBolt can emit only in process, on_timer and tick' unless @gust_timers

      gust_emit(values, false, { stream: stream, task: task })
    end

    # Sets a timer for the current key. at is a Time, or seconds since 1970.
    def set_timer(at, tag: '', event_time: false)
      gust_change_timer(at, tag, event_time, false)
    end

    # Removes a timer of the current key, if it is set.
    def cancel_timer(at, tag: '', event_time: false)
      gust_change_timer(at, tag, event_time, true)
    end

    private

    def gust_change_timer(at, tag, event_time, cancel)
      raise StateError, 'a bolt that uses timers must define on_timer' unless respond_to?(:on_timer, true)
      raise StateError, 'a timer needs the key of a tuple or of another timer' unless @key && @gust_timers
      raise StateError, "the time #{at} is not between the years 1678 and 2262" unless Time.at(at).to_r.abs < MAX_SECONDS
      raise StateError, "a timer's tag must be a String of at most #{MAX_TAG} bytes" unless tag.is_a?(String) && tag.bytesize <= MAX_TAG

      @gust_timers << { at: (at.to_r * 1_000_000).round, tag: tag.dup, event_time: event_time ? true : false, cancel: cancel }
    end

    def gust_greeting(hello)
      raise StateError, 'a KeyedBolt needs its states declared in the topology, such as by state: [count]' unless hello['keyed']

      @gust_names = hello['keyed']['states']
      @gust_slots = {}
      queries = methods.grep(/\Agust_query_/).map { |name| name.to_s.delete_prefix('gust_query_') }
      { keyed: { version: 1, queries: queries, timers: respond_to?(:on_timer, true) } }
    end

    def gust_time(micros)
      Time.at(0, micros, :usec).utc
    end

    def gust_take_key(message)
      message['drop']&.each { |slot| @gust_slots.delete(slot) }
      cached = @gust_slots[message['slot']]
      if message['key']
        cached = [message['key'].freeze, message['state'].transform_values { |value| JSON.generate(value, allow_nan: true) }]
        @gust_slots[message['slot']] = cached if message['slot']
      end
      @key, stored = cached
      @state = State.new(@gust_names, stored, message['stream'] == '__query')
    end

    def gust_handle(message)
      gust_take_key(message)
      @watermark = gust_time(message['watermark']) if message['watermark']
      message['stream'] == '__query' ? gust_answer(*message['tuple']) : gust_call(message)
    end

    def gust_call(message)
      @gust_timers = []
      tuple = Tuple.new(*message.values_at('id', 'comp', 'stream', 'task', 'tuple'))
      case tuple.stream
      when '__timer' then on_timer(Timer.new(gust_time(tuple.values[0]), tuple.values[2], tuple.values[1]))
      when '__tick' then tick
      else process(tuple)
      end
      @state.commit { |changes| gust_reply(command: 'ack', id: tuple.id, timers: @gust_timers, **changes) }
    rescue StandardError => e
      gust_fail(message['id'], e)
    ensure
      @gust_timers = nil
    end

    def gust_answer(name, args)
      result = JSON.parse(JSON.generate(__send__("gust_query_#{name}", args), allow_nan: true), allow_nan: true)
      gust_reply(command: 'answer', result: State.normalize(result, 'the answer'))
    rescue StandardError => e
      gust_send(command: 'answer', msg: "#{e.class}: #{e.message.scrub}")
    end

    def gust_reply(message)
      text = JSON.generate(message, allow_nan: true)
      raise StateError, "one call's changes, or an answer, take over #{MAX_MESSAGE >> 20} MiB as JSON" if text.bytesize > MAX_MESSAGE

      gust_write(text)
    end
  end

  # Define next_tuple, which emits a tuple, a few or none, and must not wait for
  # long. An exception ends the process, which is then restarted.
  class Spout < Component
    # Called when the tuple that was emitted with this id is processed.
    def ack(id); end

    # Called when it has failed or timed out. Emit it again to replay it.
    def fail(id); end

    # Called before the first next_tuple, and after a pause.
    def activate; end

    # Called when the topology is paused or drains.
    def deactivate; end

    # Emits values, tracked if they have an id: any JSON value.
    def emit(values, id: nil, stream: nil, task: nil, need_tasks: false)
      gust_emit(values, need_tasks, { id: id, stream: stream, task: task })
    end

    # Says that only replays will follow. Storm does not know this.
    def finish
      gust_send(command: 'end')
    end

    private

    def gust_handle(message)
      case message['command']
      when 'next' then next_tuple
      when 'ack', 'fail' then public_send(message['command'], message['id'])
      when 'activate', 'deactivate' then public_send(message['command'])
      end
      gust_send(command: 'sync')
    end
  end
end
