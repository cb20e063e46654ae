openapi: 3.0.3
info:
  title: Gust trending
  version: "1"
  description: |
    The HTTP API of `gust trending`. Times in answers are UTC, and windows are [from, to).
    An empty parameter is an absent one. A parameter that is unknown, repeated, malformed or
    over 4,096 bytes is a 400 that names it. Answers may gain keys.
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
      responses:
        "200":
          description: |
            UTF-8 with a byte order mark. The columns are rank, id, title, terms, tags, posts, authors, copies, score,
            since, sample, from and to. Text that a spreadsheet would run as a formula gains a leading apostrophe.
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
          description: Where the window ends. Without it, a story that is over is shown at its own time.
          schema: { type: string }
        - $ref: "#/components/parameters/step"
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
      responses:
        "200":
          description: |
            UTF-8 with a byte order mark. The columns are rank, topic, label, posts, authors, observed, expected,
            score, from and to. A topic that a spreadsheet would run as a formula gains a leading apostrophe.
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
      responses:
        "200":
          description: The topic. One that is unknown or hidden has no posts.
          content: { application/json: { schema: { $ref: "#/components/schemas/Topic" } } }
        default: { $ref: "#/components/responses/Error" }
  /api/timeline:
    get:
      operationId: getTimeline
      summary: The volume of posts over time
      parameters:
        - $ref: "#/components/parameters/window"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/step"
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
        | `timeline` | Timeline, of the whole history |
        | `ranking` | Ranking with details and movement, unless one of the next three is asked for. If nothing rises, it is by authors and its notes say why. |
        | `topic` | Topic, if `topic` is given |
        | `stories` | Stories, if `by` is `stories` |
        | `story` | StoryOverTime, if `story` is given |
        | `ping` | `{}`, every five seconds |
      parameters:
        - name: by
          in: query
          schema: { type: string, enum: [posts, authors, rising, stories], default: posts }
        - $ref: "#/components/parameters/window"
        - $ref: "#/components/parameters/shortN"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/search"
        - name: topic
          in: query
          description: Follows this topic instead of a ranking. It goes with `window`, `at` and `step` only.
          schema: { type: string }
        - name: story
          in: query
          description: Follows the story with this id. It goes with `window`, `at` and `step` only.
          schema: { type: string }
        - $ref: "#/components/parameters/step"
      responses:
        "200":
          description: The stream.
          content: { text/event-stream: { schema: { type: string } } }
        default: { $ref: "#/components/responses/Error" }
  /api/moderation:
    get:
      operationId: getModeration
      summary: The hidden topics, the muted and removed authors, and the decisions about stories
      security: [{ token: [] }]
      responses:
        "200": { $ref: "#/components/responses/Moderation" }
        default: { $ref: "#/components/responses/Error" }
    post:
      operationId: moderate
      summary: Hide topics, mute or remove authors, hide, retitle or join stories, or undo any of these
      description: Answers once the change is in a checkpoint. It is safe to send again.
      security: [{ token: [] }]
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Change" } } }
      responses:
        "200": { $ref: "#/components/responses/Moderation" }
        default: { $ref: "#/components/responses/Error" }
  /api/posts:
    post:
      operationId: addPosts
      summary: Count posts
      description: |
        Needs `--accept-posts`, and is a 404 without it. Answers once the posts are in a checkpoint.
        One bad line refuses them all. A post whose id has been seen counts no more, so a retry is safe.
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
                  accepted: { type: integer, description: "The posts in the body, known ids included." }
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
  responses:
    Moderation:
      description: The lists as they now are.
      content:
        application/json:
          schema:
            type: object
            required: [hidden, muted, removed, blocked]
            properties:
              hidden: { $ref: "#/components/schemas/Names" }
              muted: { $ref: "#/components/schemas/Names" }
              removed: { $ref: "#/components/schemas/Names" }
              blocked: { type: integer, description: The number of topics and authors in the block list. }
              stories: { type: array, items: { $ref: "#/components/schemas/StoryDecision" } }
    Error:
      description: |
        400 for a bad parameter or body, 401 for a missing or wrong token, 403 for another site's request or an
        unknown host name, 404 for an unknown or hidden story, 413 for too large a body, 503 or 504 when it is
        worth trying again.
      content: { application/json: { schema: { $ref: "#/components/schemas/Error" } } }
  schemas:
    Time: { type: string, format: date-time }
    Names: { type: array, items: { type: string } }
    Notes:
      type: array
      items:
        type: object
        required: [code, text]
        properties:
          code:
            type: string
            description: no_authors, little_history, nothing_rising, tagged_inexact, no_background or missing_text.
          text: { type: string }
    Error:
      type: object
      required: [error]
      properties:
        error: { type: string }
        parameter: { type: string, description: The one at fault. }
    Stories:
      type: object
      required: [from, to, posts, stories]
      properties:
        from: { $ref: "#/components/schemas/Time" }
        to: { $ref: "#/components/schemas/Time" }
        posts: { type: integer, description: All posts of the window. }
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
        copies: { type: number, description: The share of `posts` that are not independent voices. }
        score: { type: number }
        since: { type: string, format: date-time, description: "When it began, which may be before the window." }
        samples:
          type: array
          description: At most five, the most telling first.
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
        observed: { type: integer, description: Rising only. }
        expected: { type: number, description: Rising only. }
        score: { type: number, description: Rising only. }
        copies: { type: number, description: Rising only. The share of posts that are not independent voices. }
        spark:
          { type: array, items: { type: integer }, description: "Posts in equal steps of the window, oldest first." }
        typical: { $ref: "#/components/schemas/Post" }
        moved: { type: integer, description: Streams only. Places up since `since`; absent if none. }
        new: { type: boolean, description: Streams only. It was not among the first 100 at `since`. }
    Post:
      type: object
      required: [time, text]
      properties:
        time: { $ref: "#/components/schemas/Time" }
        author: { type: string, description: "What `mute` and `remove` take." }
        name: { type: string, description: The author's name to show. }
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
              observed: { type: integer }
              expected: { type: number, description: Absent where there is no history. }
        recent: { type: array, items: { $ref: "#/components/schemas/Post" }, description: "At most 50, newest first." }
        related:
          type: array
          description: The other topics of the recent posts, commonest first.
          items: { $ref: "#/components/schemas/Related" }
        repeated:
          type: object
          description: The text that most recent posts share, reposts aside.
          required: [text, posts, authors]
          properties:
            text: { type: string }
            posts: { type: integer }
            authors: { type: integer }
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
        busiest: { type: string, format: date-time, description: The end of the clock hour with the most posts. }
        notes: { $ref: "#/components/schemas/Notes" }
    Status:
      type: object
      required: [generated, live, durable, zone, syntax, now, rate, posts, skipped, repeats, faults]
      properties:
        sources: { $ref: "#/components/schemas/Names" }
        generated: { type: boolean, description: The posts are made up. }
        live: { type: boolean, description: "The source is endless, or is being replayed." }
        replay: { type: number, description: The speed. }
        durable: { type: boolean, description: State outlasts the process. }
        stories: { type: boolean, description: The routes of stories answer. }
        zone: { type: string }
        syntax: { type: string }
        now: { type: string, format: date-time, description: Where windows end unless told. }
        newest: { type: string, format: date-time, description: The minute of the newest post. }
        arrived: { type: string, format: date-time, description: "When a post last came, by the server's clock." }
        rate: { type: number, description: "Posts a second, lately." }
        posts: { type: integer }
        skipped: { type: integer }
        repeats: { type: integer }
        faults: { type: array, items: { type: string }, description: "The first few skipped rows, with their causes." }
        filtered: { type: integer, description: "Reposts that were skipped, and posts of muted authors." }
        doubted: { type: integer, description: Posts dated in an hour that a change of the clocks repeats or skips. }
        doubt: { type: string, description: "The first of them, and how it was read." }
    Change:
      type: object
      properties:
        hide: { $ref: "#/components/schemas/Names" }
        unhide: { $ref: "#/components/schemas/Names" }
        mute: { $ref: "#/components/schemas/Names" }
        unmute: { $ref: "#/components/schemas/Names" }
        remove: { $ref: "#/components/schemas/Selection" }
        restore: { $ref: "#/components/schemas/Selection" }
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
        window: { type: string, description: That of the list in which the stories were shown. }
        at: { type: string, description: Where that list's window ends. }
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
        All posts of these authors, past and later. Removed posts leave every answer, and are kept so that
        they can be restored.
      additionalProperties: false
      properties:
        authors: { $ref: "#/components/schemas/Names" }
