package main

import (
	"strings"

	"github.com/spf13/pflag"

	"github.com/gust-stream/gust/apps/trending"
)

func addTrendingFlags(set *pflag.FlagSet, c *trending.Config) {
	set.IntVar(&c.MinAuthors, "min-authors", 3, "a story or a rising topic needs `N` authors")
	set.IntVar(&c.MaxTopics, "max-topics", 10, "a post with more than `N` topics does not count towards rising")
	set.StringVar(&c.Syntax, "syntax", "", "hashtag, weibo, douyin, xiaohongshu, cashtag or field (default the platform's)")
	set.StringVar(&c.Keywords, "keywords", "", "count the words and phrases in this `file` as topics too")
	set.StringVar(&c.Reposts, "reposts", "count", "count or skip")
	set.StringVar(&c.Retention, "retention", "", "keep this `length` of history (default all; 8d for endless sources)")
	set.StringVar(&c.BlockList, "block-list", "", "hide the topics and mute the @authors in this `file`")

	set.BoolVar(&c.Follow, "follow", false, "wait for files to grow or be rotated")
	set.StringVar(&c.Platform, "platform", "", strings.Join(trending.Platforms(), ", ")+" or none (default from each row's fields)")
	set.StringVar(&c.Format, "format", "", "jsonl, csv, tsv or lines (default from each file)")
	set.StringVar(&c.Encoding, "encoding", "", "the files' encoding, such as gb18030 (default UTF-8)")
	set.StringArrayVar(&c.Members, "member", nil, "read the files of a zip, or the sheets of a workbook, that match this `glob`; repeatable")
	set.StringVar(&c.PostsPath, "posts-path", "", "the dotted `path` of the list of posts in a JSON document")
	set.BoolVar(&c.NoHeader, "no-header", false, "a table's first row is a post, and its columns are 1, 2, 3…")
	set.StringVar(&c.TextField, "text-field", "", "the column, its number, or the dotted `path` of a post's text")
	set.StringVar(&c.TimeField, "time-field", "", "the column or dotted `path` of its time, or none")
	set.StringVar(&c.AuthorField, "author-field", "", "the column or dotted `path` of its author, or none")
	set.StringVar(&c.IDField, "id-field", "", "count only the first row with each value of this column or `path`")
	set.StringArrayVar(&c.SegmentFields, "segment-field", nil, "give each value of this column or dotted `path` lists of its own; repeatable")
	set.StringVar(&c.TimeFormat, "time-format", "", "a strftime or Go `layout`, day-first, month-first, year-first, unix, unix-ms or excel")
	set.IntVar(&c.Year, "year", 0, "the `year` of times that have none")
	set.StringVar(&c.TZ, "tz", "", "the `zone` of times that have none, such as Asia/Shanghai or +08:00 (default UTC)")

	set.IntVar(&c.Parallelism, "parallelism", 0, "parse and count in `N` tasks each (default one for each core; 4 on a cluster)")
	set.Float64Var(&c.Replay, "replay", 0, "serve files as if they were live, at this `speed`, from --at if given")
	set.BoolVar(&c.AcceptPosts, "accept-posts", false, "take posts over HTTP and DRPC; needs --data-dir")

	set.StringArrayVar(&c.Alerts, "alert", nil, "send breakouts to this `address`: a webhook's URL, kafka://HOST/TOPIC, or env:NAME; repeatable")
	set.StringArrayVar(&c.AlertRules, "alert-rule", nil, "alert by this `rule`, such as 'score=8 authors=20 words=flood,地震 segment=lang:zh kind=story'; repeatable")
	set.StringVar(&c.AlertTemplate, "alert-template", "", "slack, discord, feishu, dingtalk, wecom or a `file` (default by the address's host, or slack)")
	set.StringVar(&c.AlertLink, "alert-link", "", "the dashboard's `URL` in alerts (default where this run serves it)")
}
