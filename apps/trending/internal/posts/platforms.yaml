# The platforms whose exports are read. platforms.go says what each key means.
# To add one, add an entry here, a file in apps/trending/testdata/exports, and a line in docs/sources.md.
# A row of an export belongs to the first platform whose signs (identifying fields) it has.

# These rules apply to every platform, after its own rules, and to rows of no known platform.
usual:
  posts: [data, items, posts, results, comments, messages, data.items, data.list]
  notices: [errors, error, warning, code data, errno data, ok data]
  skip: [type=mock_tweet, $type=error] # fillers and errors that have a text and no signs
  responses: [data, code, errno, error, ok, status, status_code, success]
  fields:
    full: >-
      retweeted_status.extended_tweet.full_text retweeted_status.full_text retweeted_status.text
      extended_tweet.full_text note_tweet.text reblog.content
    text: >-
      full_text text tweet_text post_text status_text text_raw raw_content tweet_content 微博正文 微博内容 正文
      content tweet body message record.text commit.record.text 内容 评论内容 帖子内容 博文内容 博文 文本 內容 內文
      本文 テキスト 내용 본문 texto texte testo tekst текст inhalt contenu contenido conteúdo mensaje nachricht
      comment_text caption post msg #text @text @message
    time: >-
      created_at tweet_created tweet_created_at tweet_time created_utc created_time create_time creation_time
      published_at publish_time posted_at post_time 发布时间 發布時間 發佈時間 发表时间 创建时间 评论时间 完整日期
      timestamp @timestamp timestamp_ms datetime time record.created_at commit.record.created_at created published ts
      时间 時間 投稿日時 日時 작성일 시간 zeitstempel zeit uhrzeit hora heure время
      date tweet_date post_date publish_date created_date pub_date 发布日期 日期 日付 날짜 fecha datum дата
    date: date tweet_date post_date publish_date created_date 发布日期 日期 日付 날짜 fecha datum дата created_at
    clock: time time_utc time_created time_posted hour 时间 時間 시간 zeit uhrzeit hora heure время
    author: >-
      author_id user.id_str user.id account.acct account.id author.did uid 用户id 用戶id 作者id 博主id did creator_hash
      user.screen_name user.username author.username author.handle screen_name username handle
      author user from_user account 用户名 用户 用戶 作者 博主 发布者 ユーザー 投稿者 작성자 autor auteur autore
      usuario utilisateur benutzer автор пользователь
      用户昵称 昵称 暱稱 nickname author.name display_name name commenter_id commenter
    name: >-
      user.screen_name account.acct user.username author.username author.handle screen_name username handle
      用户昵称 昵称 暱稱 nickname 用户名 author.name display_name
    id: tweet_id status_id post_id 微博id mid id_str id uri comment_id 评论id
    repost: >-
      retweeted_status retweeted_status.id retweeted_status.text retweeted_status.full_text reblog reblog.id
      retweet_id retweeted_id retweeted_tweet is_retweet is_repost repost 源微博id
    references: referenced_tweets
    encoded: id_str conversation_id

platforms:
  # Weibo's API has Twitter's names too, so it comes first.
  - name: weibo
    title: Weibo
    signs: [微博正文, 微博内容, 微博id, 正文 @用户, mblogid, attitudes_count, rootid text_raw, publish_time up_num,
            create_date_time note_id, comment_user _id, 评论者微博数, ok data.cards]
    posts: [weibo, statuses, data.cards, data.data, card_group, mblog]
    notices: [card_type, ok msg]
    rules: weibo
    markup: [html]
    short_after: [是否原创]
    fields:
      full: long_text.long_text_content # a repost keeps its own words
      text: text_raw
      time: create_date_time full_created_at 评论发布时间 # MediaCrawler's create_time is eight hours late
      author: user._id comment_user._id 评论者主页 微博作者
      name: user.nick_name comment_user.nick_name 评论者昵称
      repost: retweet
      original: 是否原创 是否为原创微博 original
      replies: comments

  - name: twitter
    title: Twitter
    signs: [id_str user.screen_name, id_str full_text, id_str entities, id_str retweet_count, id_str truncated, id_str retweeted_status,
            edit_history_tweet_ids, referenced_tweets, note_tweet, public_metrics.retweet_count, tweet timezone,
            referenced_tweets.retweeted.id, rendered_content, twitter_url,
            tweet_id retweet_count, tweet_id retweeted_status_id, full_text favorite_count,
            data includes, data meta.result_count, statuses search_metadata]
    files: ['**/{tweet,tweets}.js', '**/{tweet,tweets}-part*.js']
    posts: [statuses, data, tweets, data.tweets]
    links: {author_id: includes.users, referenced_tweets.#.id: includes.tweets}
    notices: [delete, limit, scrub_geo, status_withheld, user_withheld, disconnect, friends,
              meta.result_count, title detail, no_results,
              tweet_edit, withheld.event_at, drop.tweet, drop.status, undrop, user_delete, user_undelete, user_protect, user_unprotect,
              user_suspend, user_unsuspend, user_profile_modification]
    events:
      - {is: deletion, field: delete.status.id_str delete.status.id delete.tweet.id} # v1.1, and v2's compliance stream
      # The results of batch compliance. A tweet that only lost its location, or was edited, is still there.
      - {is: deletion, when: [action=delete, created_at, reason=deleted|bounced|protected|suspended|deactivated], field: initial_tweet_id id}
      - {is: other, when: [id, action, created_at, reason=scrub_geo|edited]}
    rules: hashtag
    markup: [entities]
    fields:
      zone: timezone
      first_id: edit_history_tweet_ids edit_history.initial_tweet_id edit_history.edit_tweet_ids edit_info.edit.initial_tweet_id
      escaped: referenced_tweets.retweeted.id # twarc's CSV
      repost: retweet retweeted_status_id referenced_tweets.retweeted.id

  - name: mastodon
    title: Mastodon
    signs: [content account.acct, content reblog, content spoiler_text, actor object published, actor object.content, ordered_items]
    files: ['**/outbox.json']
    posts: [orderedItems, statuses, ancestors, descendants, _mastopy_data]
    notices: [actor object, event payload, event stream]
    events:
      - {is: wrapped_post, when: [event=update], field: payload}
      - {is: wrapped_edit, when: [event=status.update], field: payload}
      - {is: deletion, when: [event=delete], field: payload}
      - is: other
        when:
          - event=notification|notifications_merged|filters_changed|conversation|encrypted_message|announcement|announcement.reaction|announcement.delete
      # ActivityPub
      - {is: deletion, when: [type=Delete, actor], field: object.id object}
      - {is: edit, when: [type=Update, actor]}
    id_after: /statuses/
    skip: [type=Announce]
    rules: hashtag
    markup: [html]
    tags: {tags: '#.name', reblog.tags: '#.name', object.tag: '#(type=="Hashtag")#.name'}
    fields:
      text: object.content
      time: object.published # an Update's own time is that of the edit
      edited: edited_at object.updated
      author: actor
      id: object.id

  - name: bluesky
    title: Bluesky
    signs: [did time_us, payload.did, record.text, post.record.text, value.text uri, $type text, py_type text, text uri reply_to,
            $type subject, value.subject uri]
    posts: [feed, posts, records, thread]
    notices: [did time_us, $type payload, $type subject, value.subject uri, not_found, blocked]
    skip: [commit.collection!=app.bsky.feed.post, payload.collection!=app.bsky.feed.post,
           commit.operation!=create|update|delete, payload.operation!=create|update|delete]
    events:
      - {is: deletion, when: [commit.operation=delete, commit.collection=app.bsky.feed.post]}
      - {is: deletion, when: [payload.operation=delete, payload.collection=app.bsky.feed.post]}
      - {is: edit, when: [commit.operation=update], field: time_us}
      - {is: edit, when: [payload.operation=update], field: payload.time}
    id_parts: ['at://', /app.bsky.feed.post/]
    rules: hashtag
    tags:
      facets: &facets '#.features.#.tag|@flatten'
      record.facets: *facets
      commit.record.facets: *facets
      payload.record.facets: *facets
      post.record.facets: *facets
      value.facets: *facets
      tags: '@this'
      record.tags: '@this'
      commit.record.tags: '@this'
      payload.record.tags: '@this'
      post.record.tags: '@this'
      value.tags: '@this'
    fields:
      text: post.record.text payload.record.text value.text
      time: reason.indexed_at post.record.created_at payload.record.created_at value.created_at
      received: time_us indexed_at reason.indexed_at post.indexed_at payload.time
      author: reason.by.did post.author.did payload.did
      name: reason.by.handle post.author.handle
      id: post.uri
      owner: did payload.did
      key: commit.rkey payload.rkey
      repost: reason.by
      replies: parent replies

  - name: telegram
    title: Telegram
    signs: [date_unixtime, text_entities, id type date from from_id, id type date edited text, id type date actor_id action,
            text.0.type, text.1.type, peer_id _, messages type id, chats.list]
    files: ['**/{ChatExport,DataExport}*/result.json']
    posts: [messages, chats.list.messages, left_chats.list.messages]
    skip: [type=service, type=unsupported, _=MessageService, _=MessageEmpty]
    rules: hashtag
    markup: [pieces]
    tags: {text: '#(type=="hashtag")#.text'}
    fields:
      time: date_unixtime # "date" is in the zone of the computer that made the export
      author: from_id from_id.user_id from_id.channel_id peer_id.channel_id peer_id.user_id from
      name: from
      repost: forwarded_from forwarded_from_id fwd_from

  - name: reddit
    title: Reddit
    signs: [selftext, subreddit, title created_utc, link_id body, title body num_comments, title body comms_num, kind parent_id children]
    posts: [data.children, json.data.things]
    notices: [kind parent_id children]
    skip: [kind=more]
    rules: hashtag
    markup: [entities]
    deleted_author: '[deleted]'
    fields:
      title: title
      text: selftext text body comment comment_body
      author: author
      repost: crosspost_parent
      replies: replies comments

  - name: douyin
    title: Douyin or TikTok
    signs: [aweme_id, sec_uid 账号昵称, desc text_extra, desc challenges, desc author.unique_id,
            desc create_time author.nickname, author_meta text, author_meta.name text]
    posts: [aweme_list, aweme_detail, aweme_info, item_list, itemList, itemInfo.itemStruct]
    rules: douyin
    tags: {text_extra: '#.[hashtag_name,hashtagName]|@flatten'}
    fields:
      text: desc 作品描述
      author: author.uid author.id author_meta.id user.uid author_user_id author_meta.name author.nickname
      name: author.unique_id author.nickname author_meta.name user.nickname 账号昵称
      id: cid comment_id 评论id aweme_id 作品id
      replies: reply_comment

  - name: xiaohongshu
    title: Xiaohongshu
    signs: [note_id desc, note_id comment_id, note_id user_info, display_title, 笔记id, 作品标签 作者id]
    posts: [data.comments, note_card, noteCard]
    notices: [model_type]
    rules: xiaohongshu
    tags: {tag_list: '[#(type=="topic")#.name,#(type==~null)#.name,@this]|@flatten', tags: '@this'}
    fields:
      title: title 标题 作品标题
      text: desc 描述 作品描述 display_title
      tag_cell: tag_list
      time: upload_time 上传时间
      author: user.user_id user_info.user_id
      name: user.nickname user_info.nickname 作者昵称
      id: comment_id 评论id id note_id 笔记id 作品id
      replies: sub_comments

  - name: bilibili
    title: Bilibili
    signs: [rpid, video_danmaku, dynamic_id, video_id last_modify_ts sex, 上级评论id, 评论层级 被回复用户, 隶属关系]
    posts: [replies, data.replies, data.top_replies]
    markup: [entities]
    fields:
      title: title
      text: content.message desc
      time: ctime pub_ts 回复时间
      author: mid member.mid member.uname
      name: member.uname upname
      id: rpid_str rpid comment_id dynamic_id video_id
      replies: replies

  - name: youtube
    title: YouTube
    signs: [snippet.top_level_comment, snippet.text_display, snippet.text_original, text_display, text_original,
            author_channel_id, cid votes, _time_text, comment_create_timestamp, extractor comments]
    files: ['**/Takeout/*/comments/comments*.csv']
    posts: [items, comments]
    rules: hashtag
    markup: [html, segments]
    fields:
      text: >-
        snippet.top_level_comment.snippet.text_original snippet.top_level_comment.snippet.text_display
        snippet.text_original snippet.text_display text_original text_display
      time: snippet.top_level_comment.snippet.published_at snippet.published_at time_parsed comment_create_timestamp
      author: >-
        snippet.top_level_comment.snippet.author_channel_id.value snippet.top_level_comment.snippet.author_display_name
        snippet.author_channel_id.value snippet.author_display_name author_channel_id.value author_channel_id author_display_name
        author_id author channel_id
      name: snippet.top_level_comment.snippet.author_display_name snippet.author_display_name author_display_name author
      id: cid
      replies: replies.comments
