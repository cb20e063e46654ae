openapi: 3.0.3
info:
  title: Gust trending
  version: "1"
  description: |
    The HTTP API of `gust trending`. Times in answers are UTC, and windows are [from, to).
    An empty parameter is an absent one. A parameter that is unknown, repeated, malformed or
    over 4,096 bytes is a 400 that names it. Answers may gain keys. A route or a parameter that a
    topology of an older Gust lacks is a 400 that says so.
servers:
  - url: .
paths:
  /api/stories:
    get:
      operationId: getStories
      summary: The stories of a window, best first
      description: A quiet window has none. With `--stories=false`, every route of stories is a 400 that says so.
      parameters:
        - $ref: "#/components/parameters/storyWindow"
        - $ref: "#/components/parameters/shortN"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/storySearch"
        - $ref: "#/components/parameters/segment"
      responses:
        "200":
          description: The stories, as the command line and DRPC give them.
          content: { application/json: { schema: { $ref: "#/components/schemas/Stories" } } }
        default: { $ref: "#/components/responses/Error" }
  /api/stories.csv:
    get:
      operationId: exportStories
      summary: The same stories as CSV
      parameters:
        - $ref: "#/components/parameters/storyWindow"
        - $ref: "#/components/parameters/shortN"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/storySearch"
        - $ref: "#/components/parameters/segment"
      responses:
        "200":
          description: |
            UTF-8 with a byte order mark. The columns are rank, id, title, terms, tags, posts, authors, copies, score,
            since, sample, from, to and estimated. Text that a spreadsheet would run as a formula gains a leading apostrophe.
          content: { text/csv: { schema: { type: string } } }
        default: { $ref: "#/components/responses/Error" }
  /api/stories/{id}:
    get:
      operationId: getStory
      summary: One story over time
      parameters:
        - name: id
          in: path
          required: true
          schema: { type: string }
        - $ref: "#/components/parameters/storyWindow"
        - name: at
          in: query
          description: Where the window ends. Without it, a story that has ended is shown in a window from when it was active.
          schema: { type: string }
        - $ref: "#/components/parameters/step"
        - $ref: "#/components/parameters/segment"
      responses:
        "200":
          description: The story. One that is hidden, or is not in the window, is a 404.
          content: { application/json: { schema: { $ref: "#/components/schemas/StoryOverTime" } } }
        default: { $ref: "#/components/responses/Error" }
  /api/trending:
    get:
      operationId: getTrending
      summary: Rank the topics of a window
      parameters:
        - $ref: "#/components/parameters/by"
        - $ref: "#/components/parameters/window"
        - $ref: "#/components/parameters/n"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/search"
        - $ref: "#/components/parameters/segment"
        - name: details
          in: query
          description: Adds `spark` and `typical` to the first 100 topics.
          schema: { type: boolean, default: false }
      responses:
        "200":
          description: The ranking, as the command line and DRPC give it.
          content: { application/json: { schema: { $ref: "#/components/schemas/Ranking" } } }
        default: { $ref: "#/components/responses/Error" }
  /api/trending.csv:
    get:
      operationId: exportTrending
      summary: The same ranking as CSV
      parameters:
        - $ref: "#/components/parameters/by"
        - $ref: "#/components/parameters/window"
        - $ref: "#/components/parameters/n"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/search"
        - $ref: "#/components/parameters/segment"
      responses:
        "200":
          description: |
            UTF-8 with a byte order mark. The columns are rank, topic, label, posts, authors, observed, expected,
            score, from, to, copies and estimated. A topic that a spreadsheet would run as a formula gains a leading
            apostrophe.
          content: { text/csv: { schema: { type: string } } }
        default: { $ref: "#/components/responses/Error" }
  /api/topics/{topic}:
    get:
      operationId: getTopic
      summary: One topic over time
      parameters:
        - name: topic
          in: path
          required: true
          description: In any spelling, percent-encoded.
          schema: { type: string }
        - $ref: "#/components/parameters/window"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/step"
        - $ref: "#/components/parameters/segment"
        - name: details
          in: query
          description: Adds each point's `expected`, and `recent`, `related`, `repeated` and `flood`.
          schema: { type: boolean, default: true }
      responses:
        "200":
          description: The topic. One that is unknown or hidden has no posts.
          content: { application/json: { schema: { $ref: "#/components/schemas/Topic" } } }
        default: { $ref: "#/components/responses/Error" }
  /api/history:
    get:
      operationId: getHistory
      summary: Everything that was on a list during a span
      description: A long span takes time. Ask again until the answer has no `pending`.
      parameters:
        - $ref: "#/components/parameters/historyBy"
        - $ref: "#/components/parameters/span"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/historyWindow"
        - $ref: "#/components/parameters/historyStep"
        - $ref: "#/components/parameters/shortN"
        - $ref: "#/components/parameters/segment"
      responses:
        "200":
          description: The history, as DRPC gives it.
          content: { application/json: { schema: { $ref: "#/components/schemas/History" } } }
        default: { $ref: "#/components/responses/Error" }
  /api/history.csv:
    get:
      operationId: exportHistory
      summary: The same history as CSV
      description: Waits up to 30 seconds until no list is pending, and is then a 503. It is never incomplete.
      parameters:
        - $ref: "#/components/parameters/historyBy"
        - $ref: "#/components/parameters/span"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/historyWindow"
        - $ref: "#/components/parameters/historyStep"
        - $ref: "#/components/parameters/shortN"
        - $ref: "#/components/parameters/segment"
      responses:
        "200":
          description: |
            UTF-8 with a byte order mark. The columns are story, topic, title, entered, last, stayed_seconds, peak_rank,
            peak_at, posts, authors, estimated and sample. Text that a spreadsheet would run as a formula gains a
            leading apostrophe.
          content: { text/csv: { schema: { type: string } } }
        default: { $ref: "#/components/responses/Error" }
  /api/segments:
    get:
      operationId: getSegments
      summary: The values of each `--segment-field`
      responses:
        "200":
          description: The fields and their values.
          content: { application/json: { schema: { $ref: "#/components/schemas/Segments" } } }
        default: { $ref: "#/components/responses/Error" }
  /api/timeline:
    get:
      operationId: getTimeline
      summary: The volume of posts over time
      parameters:
        - $ref: "#/components/parameters/window"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/step"
        - $ref: "#/components/parameters/segment"
        - $ref: "#/components/parameters/busiest"
      responses:
        "200":
          description: The timeline.
          content: { application/json: { schema: { $ref: "#/components/schemas/Timeline" } } }
        default: { $ref: "#/components/responses/Error" }
  /api/status:
    get:
      operationId: getStatus
      summary: The feed's size, freshness and broken rows
      responses:
        "200":
          description: The status.
          content: { application/json: { schema: { $ref: "#/components/schemas/Status" } } }
        default: { $ref: "#/components/responses/Error" }
  /api/events:
    get:
      operationId: streamEvents
      summary: Follow a view as server-sent events
      description: |
        Each event is sent at the start, and then whenever it changes. Its data is whole, so a client that
        reconnects needs no event id, and a slow one gets only the newest. If a query fails, the event's data
        is an Error until it succeeds again.

        | Event | Data |
        |---|---|
        | `status` | Status |
        | `features` | Features |
        | `timeline` | Timeline, of the whole history |
        | `ranking` | Ranking with details and movement, unless one of the next four is asked for. If nothing rises, it is by authors and its notes say why. |
        | `topic` | Topic, if `topic` is given |
        | `stories` | Stories, if `by` is `stories` |
        | `story` | StoryOverTime, if `story` is given |
        | `history` | History, if `history` is given |
        | `ping` | `{}`, every five seconds |
      parameters:
        - name: by
          in: query
          schema: { type: string, enum: [posts, authors, rising, stories], default: posts }
        - $ref: "#/components/parameters/window"
        - name: "n"
          in: query
          description: At most 100 for stories and for a history.
          schema: { type: integer, minimum: 1, maximum: 1000, default: 10 }
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/search"
        - name: topic
          in: query
          description: Follows this topic instead of a ranking. It does not go with `by`, `n` or `search`.
          schema: { type: string }
        - name: story
          in: query
          description: Follows the story with this id. It does not go with `by`, `n` or `search`.
          schema: { type: string }
        - name: history
          in: query
          description: Follows the history of this span. The other parameters are then those of `/api/history`.
          schema: { type: string }
        - $ref: "#/components/parameters/busiest"
        - $ref: "#/components/parameters/step"
        - $ref: "#/components/parameters/segment"
      responses:
        "200":
          description: The stream.
          content: { text/event-stream: { schema: { type: string } } }
        default: { $ref: "#/components/responses/Error" }
  /api/moderation:
    get:
      operationId: getModeration
      summary: What is hidden, muted and removed, and the decisions about stories
      security: [{ token: [] }]
      responses:
        "200": { $ref: "#/components/responses/Moderation" }
        default: { $ref: "#/components/responses/Error" }
    post:
      operationId: moderate
      summary: Hide topics, mute authors, remove or erase posts, edit stories, or undo any of these but erasing
      description: Answers once the change is in a checkpoint. It is safe to send again.
      security: [{ token: [] }]
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Change" } } }
      responses:
        "200": { $ref: "#/components/responses/Moderation" }
        default: { $ref: "#/components/responses/Error" }
  /api/audit:
    get:
      operationId: getAudit
      summary: A page of the audit log, newest first
      security: [{ token: [] }]
      parameters:
        - name: "n"
          in: query
          schema: { type: integer, minimum: 1, maximum: 1000, default: 50 }
        - name: before
          in: query
          description: Lists only the actions with a lower number.
          schema: { type: integer }
      responses:
        "200":
          description: The actions.
          content: { application/json: { schema: { $ref: "#/components/schemas/Audit" } } }
        default: { $ref: "#/components/responses/Error" }
  /api/posts:
    post:
      operationId: addPosts
      summary: Count posts
      description: |
        Needs `--accept-posts`, and is a 404 without it. Answers once the posts are in a checkpoint.
        One bad line refuses them all. A post whose id has been seen is not counted again, so a retry is safe.
      security: [{ token: [] }]
      requestBody:
        required: true
        description: JSON Lines in UTF-8, at most 500,000 bytes.
        content:
          application/jsonl:
            schema: { type: string }
            example: '{"id": "1", "author": "ana", "text": "Sunrise over the #harbour"}'
      responses:
        "200":
          description: The posts are durable.
          content:
            application/json:
              schema:
                type: object
                required: [accepted]
                properties:
                  accepted: { type: integer, description: "The posts, edits and deletions that were taken." }
                  repeats: { type: integer, description: Those skipped because their id was already seen. }
        default: { $ref: "#/components/responses/Error" }
components:
  securitySchemes:
    token: { type: http, scheme: bearer }
  parameters:
    by:
      name: by
      in: query
      schema: { type: string, enum: [posts, authors, rising], default: posts }
    window:
      name: window
      in: query
      description: Whole minutes, such as 5m, 1h or 7d, or all. The default is all; for stories, and for rising, which refuses all, it is 1h.
      schema: { type: string }
    storyWindow:
      name: window
      in: query
      description: Whole minutes, such as 15m or 6h, or all.
      schema: { type: string, default: 1h }
    storySearch:
      name: search
      in: query
      description: Lists only the stories whose title, terms or tags contain this.
      schema: { type: string }
    shortN:
      name: "n"
      in: query
      schema: { type: integer, minimum: 1, maximum: 100, default: 10 }
    "n":
      name: "n"
      in: query
      schema: { type: integer, minimum: 1, maximum: 10000, default: 10 }
    at:
      name: at
      in: query
      description: Where the window ends; by default now. A time with no zone is in that of `--tz`.
      schema: { type: string }
      example: "2020-08-03T23:00+08:00"
    search:
      name: search
      in: query
      description: Lists only the topics that contain this, in any letter case.
      schema: { type: string }
    step:
      name: step
      in: query
      description: The length of a point, such as 5m. By default a round one. At most 10,000 points.
      schema: { type: string }
    segment:
      name: segment
      in: query
      description: Counts only the posts with this value of a `--segment-field`, as FIELD:VALUE.
      schema: { type: string }
      example: "lang:en"
    busiest:
      name: busiest
      in: query
      description: The length of the window that the timeline's `busiest` ends, such as 5m. By default a clock hour.
      schema: { type: string }
    span:
      name: span
      in: query
      description: How far back from `at` the history reaches, such as 6h or 7d, or all.
      schema: { type: string, default: 24h }
    historyBy:
      name: by
      in: query
      description: The list. By default stories, or rising if they are off.
      schema: { type: string, enum: [stories, rising, authors, posts] }
    historyWindow:
      name: window
      in: query
      description: The window of each list.
      schema: { type: string, default: 1h }
    historyStep:
      name: step
      in: query
      description: The time between two lists. By default a round length that suits the span.
      schema: { type: string }
  responses:
    Moderation:
      description: The lists as they now are. After a change, `notes` say what it could not do.
      content:
        application/json:
          schema:
            type: object
            required: [hidden, muted, removed, blocked]
            properties:
              hidden: { $ref: "#/components/schemas/Names" }
              muted: { $ref: "#/components/schemas/Names" }
              removed: { $ref: "#/components/schemas/Names" }
              handles: { $ref: "#/components/schemas/Handles" }
              removed_posts: { type: array, items: { $ref: "#/components/schemas/Removed" } }
              removed_texts: { type: array, items: { $ref: "#/components/schemas/Removed" } }
              erased: { type: integer, description: "The number of erased authors, posts and texts." }
              blocked: { type: integer, description: The number of topics and authors in the block list. }
              stories: { type: array, items: { $ref: "#/components/schemas/StoryDecision" } }
              notes: { $ref: "#/components/schemas/Notes" }
    Error:
      description: |
        400 for a bad parameter or body, 401 for a missing or wrong token, 403 for another site's request or an
        unknown host name, 404 for an unknown or hidden story, 413 for too large a body, 503 or 504 when it is
        worth trying again.
      content: { application/json: { schema: { $ref: "#/components/schemas/Error" } } }
  schemas:
    Time: { type: string, format: date-time }
    Names: { type: array, items: { type: string } }
    Segment: { type: string, description: "The one that was asked for, as FIELD:VALUE." }
    Matches: { type: integer, description: "With a search: how many it finds, listed or not." }
    Estimated: { type: boolean, description: "`authors`, and `observed` if it is there, are estimates." }
    Handles:
      type: object
      description: The handle to show for each author, where one is known.
      additionalProperties: { type: string }
    Notes:
      type: array
      items:
        type: object
        required: [code, text]
        properties:
          code:
            type: string
            description: |
              Such as no_authors, little_history, nothing_rising, tagged_inexact, no_background, missing_text,
              posts_ahead, unknown_segment, long_step, older_history or erased.
          text: { type: string }
    Error:
      type: object
      required: [error]
      properties:
        error: { type: string }
        parameter: { type: string, description: The parameter that caused the error. }
    Stories:
      type: object
      required: [from, to, posts, stories]
      properties:
        from: { $ref: "#/components/schemas/Time" }
        to: { $ref: "#/components/schemas/Time" }
        posts: { type: integer, description: All posts of the window. }
        segment: { $ref: "#/components/schemas/Segment" }
        matches: { $ref: "#/components/schemas/Matches" }
        notes: { $ref: "#/components/schemas/Notes" }
        stories: { type: array, items: { $ref: "#/components/schemas/Story" } }
    Story:
      type: object
      required: [id, title, terms, posts, authors, copies, score, since, samples, tags, spark]
      properties:
        id: { type: string, description: It stays the same as the window moves. }
        title: { type: string }
        retitled: { type: boolean, description: An editor wrote the title. }
        terms: { type: array, items: { type: string }, description: "Words, phrases and #tags, strongest first." }
        posts: { type: integer }
        authors: { type: integer }
        estimated: { $ref: "#/components/schemas/Estimated" }
        copies: { type: number, description: The share of `posts` that are not independent voices. }
        score: { type: number }
        since: { type: string, format: date-time, description: "When it began, which may be before the window." }
        samples:
          type: array
          description: At most five, the most representative first.
          items: { $ref: "#/components/schemas/Post" }
        tags:
          type: array
          description: The commonest topics of its posts, counted within a sample.
          items: { $ref: "#/components/schemas/Related" }
        spark:
          { type: array, items: { type: integer }, description: "Posts in equal steps of the window, oldest first." }
    StoryOverTime:
      allOf:
        - $ref: "#/components/schemas/Story"
        - type: object
          required: [from, to, step_seconds, points, recent]
          properties:
            from: { $ref: "#/components/schemas/Time" }
            to: { $ref: "#/components/schemas/Time" }
            notes: { $ref: "#/components/schemas/Notes" }
            step_seconds: { type: integer }
            points:
              type: array
              items:
                type: object
                required: [time, posts]
                properties:
                  time: { $ref: "#/components/schemas/Time" }
                  posts: { type: integer }
            recent:
              type: array
              description: At most 50, newest first, no two of them copies.
              items: { $ref: "#/components/schemas/Post" }
            flood: { $ref: "#/components/schemas/Flood" }
    Related:
      type: object
      required: [topic, label, posts]
      properties:
        topic: { type: string }
        label: { type: string }
        posts: { type: integer }
    Ranking:
      type: object
      required: [from, to, posts, tagged, skipped, by, topics]
      properties:
        from: { $ref: "#/components/schemas/Time" }
        to: { $ref: "#/components/schemas/Time" }
        posts: { type: integer }
        tagged: { type: integer, description: Posts with a topic. }
        skipped: { type: integer, description: "Broken rows, in the whole input." }
        repeats: { type: integer, description: "Rows left out for their id, in the whole input." }
        by: { type: string, enum: [posts, authors, rising] }
        segment: { $ref: "#/components/schemas/Segment" }
        matches: { $ref: "#/components/schemas/Matches" }
        notes: { $ref: "#/components/schemas/Notes" }
        topics: { type: array, items: { $ref: "#/components/schemas/RankedTopic" } }
        since:
          {
            type: string,
            format: date-time,
            description: Streams only. Where the ranking that movement is measured against ends.,
          }
    RankedTopic:
      type: object
      required: [topic, label, posts, authors]
      properties:
        topic: { type: string, description: The key. }
        label: { type: string, description: Its commonest spelling. }
        posts: { type: integer }
        authors: { type: integer }
        estimated: { $ref: "#/components/schemas/Estimated" }
        observed: { type: integer, description: Rising only. }
        expected: { type: number, description: Rising only. }
        score: { type: number, description: Rising only. }
        copies: { type: number, description: Rising only. The share of posts that are not independent voices. }
        spark:
          { type: array, items: { type: integer }, description: "Posts in equal steps of the window, oldest first." }
        typical: { $ref: "#/components/schemas/Post" }
        moved: { type: integer, description: Streams only. Places up since `since`; absent if none. }
        new: { type: boolean, description: "Streams only. At `since` it was not among the first 100, or `n`." }
    Post:
      type: object
      required: [time, text]
      properties:
        id: { type: string, description: "What `remove` takes: its own id, or else a reference." }
        time: { $ref: "#/components/schemas/Time" }
        author: { type: string, description: "What `mute` and `remove` take." }
        name: { type: string, description: The author's name to show. }
        copy: { type: string, description: "A reference to every copy of its text, for a selection's texts." }
        text: { type: string }
        repost: { type: boolean }
    Topic:
      type: object
      required: [topic, label, from, to, posts, authors, step_seconds, points]
      properties:
        topic: { type: string }
        label: { type: string }
        from: { $ref: "#/components/schemas/Time" }
        to: { $ref: "#/components/schemas/Time" }
        posts: { type: integer }
        authors: { type: integer }
        estimated: { $ref: "#/components/schemas/Estimated" }
        hidden: { type: boolean }
        step_seconds: { type: integer }
        points:
          type: array
          items:
            type: object
            required: [time, posts, authors, observed]
            properties:
              time: { $ref: "#/components/schemas/Time" }
              posts: { type: integer }
              authors: { type: integer }
              estimated: { $ref: "#/components/schemas/Estimated" }
              observed: { type: integer }
              expected: { type: number, description: Absent where there is no history. }
        recent: { type: array, items: { $ref: "#/components/schemas/Post" }, description: "At most 50, newest first." }
        related:
          type: array
          description: The other topics of the recent posts, commonest first.
          items: { $ref: "#/components/schemas/Related" }
        repeated:
          type: object
          description: The text that most recent posts share, not counting reposts.
          required: [text, posts, authors]
          properties:
            text: { type: string }
            posts: { type: integer }
            authors: { type: integer }
        flood: { $ref: "#/components/schemas/Flood" }
    Flood:
      type: object
      description: The largest group of the latest posts that are copies of one text, or are by one account.
      required: [posts, of, accounts, authors, campaign, everyone]
      properties:
        text: { type: string, description: One of the posts. }
        posts: { type: integer }
        of: { type: integer, description: How many posts were looked at. }
        accounts: { type: integer }
        authors:
          type: array
          description: Up to 50 of the accounts, with the most posts first.
          items:
            type: object
            required: [author, posts]
            properties:
              author: { type: string, description: What a change takes. }
              name: { type: string, description: Absent if no post of theirs is stored with its text. }
              posts: { type: integer }
        campaign: { $ref: "#/components/schemas/Selection" }
        everyone:
          { type: array, items: { type: string }, description: "Up to 5,000 accounts, as a selection's authors." }
    History:
      type: object
      required: [from, to, by, window_seconds, step_seconds, lists, entries]
      properties:
        from: { $ref: "#/components/schemas/Time" }
        to: { $ref: "#/components/schemas/Time" }
        by: { type: string, enum: [stories, rising, authors, posts] }
        segment: { $ref: "#/components/schemas/Segment" }
        window_seconds: { type: integer }
        step_seconds: { type: integer }
        lists: { type: integer, description: How many lists the span has. }
        pending: { type: integer, description: How many of them are still being computed. }
        notes: { $ref: "#/components/schemas/Notes" }
        entries:
          type: array
          description: In the order in which they entered.
          items: { $ref: "#/components/schemas/HistoryEntry" }
    HistoryEntry:
      type: object
      description: A story or a topic. Its counts and its sample come from the list that ends at `peak_at`.
      required: [title, entered, last, stayed_seconds, peak_rank, peak_at, ranks, posts, authors]
      properties:
        story: { type: string, description: Its id in the list that ends at `peak_at`. }
        topic: { type: string }
        title: { type: string }
        entered: { $ref: "#/components/schemas/Time" }
        last: { type: string, format: date-time, description: The end of the last list that had it. }
        stayed_seconds: { type: integer }
        peak_rank: { type: integer }
        peak_at: { $ref: "#/components/schemas/Time" }
        ranks:
          type: array
          description: One for each list that had it, oldest first.
          items:
            type: object
            required: [time, rank]
            properties:
              time: { $ref: "#/components/schemas/Time" }
              rank: { type: integer }
        posts: { type: integer }
        authors: { type: integer }
        estimated: { $ref: "#/components/schemas/Estimated" }
        sample: { $ref: "#/components/schemas/Post" }
    Segments:
      type: object
      required: [limit, fields]
      properties:
        limit: { type: integer, description: The most values that are listed for a field. }
        fields:
          type: array
          items:
            type: object
            required: [field, values]
            properties:
              field: { type: string }
              values: { type: array, items: { type: string }, description: The commonest first. }
              full: { type: boolean, description: The limit was reached. Other values can still be asked for. }
    Timeline:
      type: object
      required: [from, to, step_seconds, points]
      properties:
        from: { $ref: "#/components/schemas/Time" }
        to: { $ref: "#/components/schemas/Time" }
        step_seconds: { type: integer }
        points:
          type: array
          items:
            type: object
            required: [time, posts, tagged]
            properties:
              time: { $ref: "#/components/schemas/Time" }
              posts: { type: integer }
              tagged: { type: integer }
        busiest:
          {
            type: string,
            format: date-time,
            description: "The end of the hour, or of the window, with the most posts.",
          }
        notes: { $ref: "#/components/schemas/Notes" }
    Status:
      type: object
      required: [generated, live, durable, zone, syntax, now, rate, posts, skipped, repeats, faults]
      properties:
        sources: { $ref: "#/components/schemas/Names" }
        generated: { type: boolean, description: The posts are made up. }
        live: { type: boolean, description: "The source is endless, or is being replayed." }
        replay: { type: number, description: The speed. }
        durable: { type: boolean, description: The state is kept after the process ends. }
        stories: { type: boolean, description: The routes for stories are available. }
        zone: { type: string }
        syntax: { type: string }
        now: { type: string, format: date-time, description: Where windows end by default. }
        newest: { type: string, format: date-time, description: The minute of the newest post. }
        arrived: { type: string, format: date-time, description: "When a post last came, by the server's clock." }
        rate: { type: number, description: Recent posts per second. }
        posts: { type: integer }
        skipped: { type: integer }
        repeats: { type: integer }
        faults: { type: array, items: { type: string }, description: "The first few skipped rows, with their causes." }
        filtered: { type: integer, description: "Reposts that were skipped, and posts of muted authors." }
        doubted: { type: integer, description: Posts dated in an hour that a daylight saving change repeats or skips. }
        doubt: { type: string, description: "The first of them, and how it was read." }
        ahead: { type: integer, description: Posts dated after the current minute. They count when that time comes. }
        edited: { type: integer, description: Posts that an edit replaced. }
        deleted: { type: integer, description: Posts that a deletion notice erased. }
        reading:
          type: object
          description: Only while files are being read. Answers are partial until then.
          required: [done, total]
          properties:
            done: { type: integer, description: Bytes. }
            total: { type: integer }
        feeds: { type: array, items: { $ref: "#/components/schemas/Feed" }, description: The live sources. }
        alerts:
          type: object
          required: [sent, waiting, failed]
          properties:
            sent: { type: integer }
            waiting: { type: integer }
            failed: { type: integer, description: No longer retried. }
            error: { type: string, description: The latest failure to send one. }
            dropped: { type: integer, description: "Not sent, because the story or the tag was hidden or removed." }
            checked: { type: string, format: date-time, description: When the latest finished search began. }
            paused: { type: string, description: Why alerts about breakouts are paused. }
        segment_fields: { $ref: "#/components/schemas/Names" }
        segments_full: { type: array, items: { type: string }, description: The fields at the limit of values. }
    Feed:
      type: object
      required: [source, connected]
      properties:
        source: { type: string }
        connected: { type: boolean }
        since: { type: string, format: date-time, description: "When it connected, or lost its connection." }
        error: { type: string, description: Why it is not connected. }
        gaps:
          type: array
          description: The latest few periods whose posts may be missing, oldest first.
          items:
            type: object
            required: [from, to, cause]
            properties:
              from: { $ref: "#/components/schemas/Time" }
              to: { $ref: "#/components/schemas/Time" }
              cause: { type: string }
    Features:
      type: object
      description: All are false on a topology of an older Gust.
      required: [busiest, history, removal]
      properties:
        busiest: { type: boolean, description: "The parameter `busiest` is used, and not ignored." }
        history: { type: boolean }
        removal: { type: boolean, description: "Removal by post and by text, erasing, and the audit log." }
    Removed:
      type: object
      required: [id]
      properties:
        id: { type: string, description: What `restore` takes. }
        example: { $ref: "#/components/schemas/Post" }
    Audit:
      type: object
      required: [actions, more]
      properties:
        actions:
          type: array
          description: In a change, texts and all that was erased are references.
          items:
            type: object
            required: [number, time, change]
            properties:
              number: { type: integer, description: From 1. }
              time: { $ref: "#/components/schemas/Time" }
              change: { $ref: "#/components/schemas/Change" }
              handles: { $ref: "#/components/schemas/Handles" }
        more: { type: boolean, description: There are older actions. }
    Change:
      type: object
      properties:
        hide: { $ref: "#/components/schemas/Names" }
        unhide: { $ref: "#/components/schemas/Names" }
        mute: { $ref: "#/components/schemas/Names" }
        unmute: { $ref: "#/components/schemas/Names" }
        remove: { $ref: "#/components/schemas/Selection" }
        restore: { $ref: "#/components/schemas/Selection" }
        erase: { $ref: "#/components/schemas/Selection" }
        stories: { $ref: "#/components/schemas/StoryChange" }
    StoryChange:
      type: object
      description: Stories are named by id.
      additionalProperties: false
      properties:
        hide: { $ref: "#/components/schemas/Names" }
        unhide: { $ref: "#/components/schemas/Names" }
        retitle:
          type: object
          description: The new titles by id. An empty title brings back the story's own.
          additionalProperties: { type: string, maxLength: 200 }
        join:
          type: array
          description: Each list becomes one story, with the first one's id.
          items: { $ref: "#/components/schemas/Names" }
        unjoin: { $ref: "#/components/schemas/Names" }
        window: { type: string, description: The window of the list in which the stories were shown. }
        at: { type: string, description: Where that list's window ends. }
        segment: { type: string, description: That list's segment. }
    StoryDecision:
      type: object
      required: [id, found]
      properties:
        id: { type: string }
        found: { type: string, description: Its own title at the time of the first decision. }
        hidden: { type: boolean }
        title: { type: string, description: The editor's. }
        joined_to: { type: string, description: The id of the story that it is part of. }
    Selection:
      type: object
      description: |
        Posts, past and later. Removed posts leave every answer, and are kept so that they can be restored.
        Erased ones cannot be. Any item may be a reference from an answer, such as gust:0123456789ab.
      additionalProperties: false
      properties:
        authors: { type: array, items: { type: string }, description: By id or by handle. }
        posts: { type: array, items: { type: string }, description: By id. }
        texts: { type: array, items: { type: string }, description: Every copy of each. }
