package feed

// phrasebook holds what all the stories and bursts of one language share.
// [script.expand] explains the brackets in its texts.
type phrasebook struct {
	// stop ends a sentence, and space goes between two sentences.
	stop, space string
	plots       []plot
	towns       nameParts
	names       nameParts
	// asides are sentences that fit any post.
	asides []string
	// doings are asides about where the writer is.
	doings []string
	// mentions are sentences that name the {thing} of any burst.
	mentions  []string
	campaigns []string
	// brands makes the names in campaigns.
	brands nameParts
	// signatures are what people add to a pasted text.
	signatures []string
}

// nameParts make invented names. The lists' lengths have no common factor, so
// counting through both at once gives every combination before one returns.
type nameParts struct{ heads, tails []string }

func (p nameParts) name(n uint64) string { return nth(p.heads, n) + nth(p.tails, n) }

func nth[T any](from []T, n uint64) T { return from[n%uint64(len(from))] }

var englishPhrases = phrasebook{
	stop: ".", space: " ",
	plots: englishPlots,
	towns: nameParts{
		heads: []string{
			"Quill", "Bramble", "Tansy", "Wren", "Fennel", "Marrow", "Pebble", "Sorrel", "Thistle", "Clover", "Ember",
			"Heron", "Mallow", "Nettle", "Osier", "Plover", "Russet", "Teasel", "Umber", "Vetch", "Wicker", "Cobble",
			"Dapple", "Finch", "Gorse", "Hazel", "Kestrel", "Linnet", "Medlar", "Pippin", "Sloe",
		},
		tails: []string{
			"wick", "mere", "haven", "stead", "combe", "thorpe", "mouth", "minster", "bourne",
			"gate", "holm", "wold", "bury", "stow", "march", "cross", "fold",
		},
	},
	names: nameParts{
		heads: []string{
			"Ab", "Bex", "Cad", "Dov", "Elb", "Farr", "Gald", "Hob", "Ib", "Jask", "Kemb", "Lud",
			"Morv", "Nesb", "Orr", "Pomb", "Quarr", "Rusk", "Selk", "Tolv", "Ulb", "Vand", "Wimb",
		},
		tails: []string{
			"erly", "ington", "ock", "aby", "ersby", "ory", "insey", "idge", "owen", "ander",
			"ick", "elow", "ery", "ith", "olay", "urn", "imore", "enny", "ello",
		},
	},
	asides: []string{
		"[This|That] [made|has made] my [day|week|morning].", "You could not make [it|this] up.", "[Never|Not] a dull moment [here|around here].",
		"I [love|do love|really like] this [place|town].", "[Telling|Texting|Calling] [everyone I know|my sister|the whole office].",
		"[Best|Nicest|Oddest] thing I have [heard|read] [all week|in ages|this year].", "[More|Pictures|Video] [to follow|when I get home].",
		"We [all |]needed [this|that] today.", "[Still|Cannot stop] [smiling|grinning|laughing] about it.",
		"My [brother|dad|flatmate|boss] [will never believe|does not believe] me.", "So much for [a quiet day|getting any work done|my plans].",
		"Not [what|how] I [expected|imagined] [at all|when I woke up].", "[Wish|If only] [you|my parents|the kids] were here.",
		"Life is [good|strange|full of surprises] sometimes.", "I have [so many|a few|several] questions.", "One for the [diary|family chat|scrapbook].",
		"[Happy|Cheerful|Good] news for [once|a change].", "[Anyway|Right], back to [work|my lunch|the laundry].",
		"No [idea|clue] what [comes|happens] next.", "Tomorrow [has a lot to live up to|will seem very ordinary].",
	},
	doings: []string{
		"[Posting|Typing|Writing] this [on the ferry|in a lift|from my sofa|at the dentist|between meetings|over breakfast|under an umbrella].",
		"[Meanwhile|Sadly|Of course] my [tea is going cold|toast has burnt|battery is nearly flat|train is delayed|inbox is overflowing].",
		"[Off to|About to|Now I must] [feed the cat|collect a parcel|walk home|make dinner|start my shift|water the plants|find my glasses].",
		"[Greetings|Hello|Good wishes] from [the back office|platform two|a very long queue|our kitchen table|the top deck|the launderette].",
		"[Supposed to be|Should be|Was meant to be] [revising for exams|doing my taxes|painting the hallway|packing boxes|asleep by now].",
		"[Excuse any typos|Keeping this short|Back later], [the baby is awake|my hands are cold|guests are due|class starts soon|signal is poor].",
	},
	mentions: []string{
		"{thing} in {town}.", "{thing} in {town}!", "{town} {thing}!", "The {town} {thing}.",
		"{thing} in {town}, who else?", "{thing} in {town}, [believe it or not|what a day|can confirm].",
	},
	campaigns: []string{
		"I just claimed my free {name} voucher and you can too, simply share this message with ten friends before midnight and collect your reward",
		"Vote for {name} in the regional talent awards, every single vote counts, so copy this message to your own page and keep it going",
		"I switched to {name} vitamin water a month ago and have never felt so alive, order a trial pack with my code and thank me later",
		"Download {name} Quest now and get five hundred bonus gems, the puzzle adventure that millions of players simply cannot put down",
	},
	brands: nameParts{
		heads: []string{"Zim", "Vox", "Yub", "Klix", "Zor", "Plix", "Twiz"},
		tails: []string{"aroo", "ango", "ify", "opia", "ella", "ando", "izzo", "eeva"},
	},
	signatures: []string{"", "", "!", "!!", " 🙏", ". Done!", ". Please share.", ". Shared."},
}

var chinesePhrases = phrasebook{
	stop:  "。",
	plots: chinesePlots,
	towns: nameParts{
		heads: []string{"岚", "棠", "荻", "杏", "鹭", "橙", "苓", "霁", "栀", "萤", "菱", "筠", "槿", "芮", "翎", "澄", "榆"},
		tails: []string{"汀镇", "浦县", "坞镇", "屿县", "渚镇", "岫县", "湾镇", "陇县", "涧镇", "沚县", "峪镇"},
	},
	names: nameParts{
		heads: []string{"望", "听", "栖", "枕", "拾", "映", "怀", "留", "揽", "沐", "寻", "醉", "漱"},
		tails: []string{"禾", "杉", "霞", "樵", "蕉", "泉", "砚", "蒲", "榕", "桐", "菊", "棉"},
	},
	asides: []string{
		"今天的[快乐|好心情]有了。", "[真是|果然]什么事都有。", "[已经|赶紧][告诉|发给][家里人|朋友|同学]了。", "[越想越|实在是]有意思。",
		"生活[处处|总是]有惊喜。", "[晚点|有空]再[细说|补视频]。", "[好久|很久]没这么[高兴|激动]了。", "说出去[都没人信|谁信啊]。",
		"[先|必须]记一笔。", "[这下|看来]没心思[干活|写作业]了。", "[希望|但愿]天天[都这样|有好消息]。", "完全[出乎意料|没料到]。",
		"[可惜|遗憾]你们不在。", "我能[念叨|回味][一星期|好几天]。",
	},
	doings: []string{
		"[我正在|这会儿在|人还在][等公交|排队取号|改方案|陪娃上课|收拾房间|挤地铁|晾衣服]。",
		"[不说了|先这样|回头聊]，[要去取快递|手机快没电|锅里还炖着汤|马上要开会|该去接孩子|客人到楼下]了。",
		"[本来|原本|按计划][该复习考试|要早点睡觉|在整理发票|该出门办事|想打扫厨房]的。",
		"[顺便问问|想问一句|不知道][加班的各位|远方的室友|群里的伙伴|早起的同行][吃饭没有|最近可好|带伞没有]。",
	},
	mentions: []string{
		"{town}{thing}！", "{town}的{thing}。", "{town}{thing}，[还有谁|推荐|太开心了]！", "[记录一下|没想到|刚刚|朋友们]，{town}{thing}。",
	},
	campaigns: []string{
		"我刚领到了{name}商城的新人红包，把这段话转发给十位好友，今晚十二点前你也可以领取",
		"请为{name}组合投上宝贵的一票，每人每天可投三次，复制这段话让更多的人看见",
	},
	brands: nameParts{
		heads: []string{"嗨", "酷", "咕", "啵", "嘟"},
		tails: []string{"淘", "兜", "芒", "豚"},
	},
	signatures: []string{"", "", "！", "！！", " 🙏", "，已转", "，谢谢"},
}
