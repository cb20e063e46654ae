package feed

// interest is a tag and what people say about it.
type interest struct {
	tag     string
	remarks []string
}

// language holds the parts from which posts are put together.
type language struct {
	book             *phrasebook
	openers, closers []string
	// appeal ends a copied text.
	appeal string
	towns  []string
	// interests are the permanent topics, biggest first.
	interests []interest
	// occasions has, for each interest, the event that makes it burst in one town.
	occasions []interest
	// events must make more pairs with the towns than a week has slots.
	events []interest
}

var english = language{
	book: &englishPhrases,
	openers: []string{
		"Honestly, ", "Update: ", "Well, ", "Okay so ", "Can confirm: ", "Today: ",
		"Just saying, ", "Wow, ", "Note to self: ", "Small news: ", "Friends, ", "Right now: ",
	},
	closers: []string{
		".", ".", "!", "!!", " 🙂", " ✨",
		". Love it.", ". Who else?", ". What a day.", ". More soon.", ", believe it or not.", ". Photos later.",
	},
	appeal: ". Copy this and pass it on!",
	towns: []string{
		"Ashford", "Brookvale", "Cedarport", "Dunmere", "Eastwick", "Fernhill", "Glenrock", "Harborview",
		"Ivydale", "Juniper", "Kingsbay", "Lakemont", "Maplewood", "Northgate", "Oakhaven", "Pinecrest",
		"Quarryton", "Riverton", "Stonebridge", "Thornbury", "Upland", "Valewood", "Westmoor", "Yarrow",
		"Alderney", "Birchwood", "Clearwater", "Driftwood", "Elmstead", "Foxglove", "Goldcliff", "Highfield",
		"Ironbridge", "Larkspur", "Millbrook", "Newhaven", "Otterby", "Redcliff", "Seabrook", "Willowby",
	},
	interests: []interest{
		{"Photography", []string{"the light on the river was unreal", "one good frame out of two hundred", "finally developed last summer's film"}},
		{"Music", []string{"this album has been on repeat all day", "learned the bridge at last", "the support act stole the show"}},
		{"Food", []string{"the soup is even better on day two", "found a dumpling place with four seats", "too much garlic is a myth"}},
		{"Travel", []string{"took the slow train on purpose", "packed light and regret nothing", "got lost and found a better view"}},
		{"Football", []string{"what a save in the last minute", "our defence needs a map", "that pass deserved a goal"}},
		{"Books", []string{"one more chapter turned into six", "the library hold came through", "did not see that ending coming"}},
		{"Coffee", []string{"the second cup is the real first cup", "trying a lighter roast", "the barista knows my order now"}},
		{"Cats", []string{"the box is more popular than the bed", "supervised at the keyboard again", "breakfast was demanded at five"}},
		{"Running", []string{"ten kilometres before breakfast", "the hill won today", "new shoes, same pace"}},
		{"Gardening", []string{"the tomatoes are finally turning", "the snails got there first", "repotted everything in reach"}},
		{"Coding", []string{"the bug was a missing comma", "deleted more than I wrote", "all tests green on the first try"}},
		{"Art", []string{"filled the last page of the sketchbook", "hands are still impossible to draw", "mixed the perfect green"}},
		{"Movies", []string{"stayed through all the credits", "better the second time", "the soundtrack carries it"}},
		{"Cycling", []string{"headwind in both directions", "fixed my own puncture", "the new bike lane is lovely"}},
		{"Baking", []string{"the sourdough rose this time", "flour on every surface", "cinnamon rolls for the neighbours"}},
		{"Chess", []string{"hung my queen and still won", "a draw that felt like a victory", "studying rook endings"}},
	},
	occasions: []interest{
		{"photo contest", []string{"the winner used a pinhole", "entries hang along the arcade", "a heron portrait leads the voting"}},
		{"choir gala", []string{"six choirs on one stage", "the sopranos raised the roof", "the finale is a sea shanty"}},
		{"chilli cookoff", []string{"the judges are begging for milk", "grandma's recipe is in the lead", "tasting spoons ran out"}},
		{"steam excursion", []string{"the locomotive is freshly polished", "they added two carriages", "waving from every platform"}},
		{"penalty shootout", []string{"the goalkeeper stopped three", "sudden death now", "the crossbar is still rattling"}},
		{"poetry slam", []string{"a plumber is through to the last round", "three minutes each and no notes", "the limerick brought the house down"}},
		{"espresso championship", []string{"a swan drawn in milk", "the finalists grind by hand", "samples for all spectators"}},
		{"cat show", []string{"a tabby took the rosette", "the favourite fell asleep on the podium", "so much purring in one hall"}},
		{"midnight relay", []string{"head torches as far as you can see", "the baton is a glow stick", "the nurses' squad is ahead"}},
		{"rose exhibition", []string{"the scent reaches the car park", "a striped variety got gold", "cuttings are being handed out"}},
		{"hackathon", []string{"forty prototypes by dawn", "the pizza has been restocked", "the demos are under way"}},
		{"sculpture trail", []string{"the steel giraffe is my favourite", "maps at the tourist kiosk", "you may climb on most of them"}},
		{"open air screening", []string{"deckchairs all over the lawn", "the picture is projected on the castle", "the audience knows each line"}},
		{"tandem rally", []string{"matching jerseys everywhere", "the oldest pair are both eighty", "bells ringing down the lane"}},
		{"pie competition", []string{"rhubarb is the surprise favourite", "the lattice crusts are works of art", "slices are going fast"}},
		{"blindfold chess match", []string{"twenty boards at the same time", "the grandmaster has not slipped once", "a teenager forced a stalemate"}},
	},
	events: []interest{
		{"LanternFestival", []string{"the whole river is glowing", "hundreds of lanterns going up at once", "the dragon lantern is enormous"}},
		{"MeteorShower", []string{"counted twenty in ten minutes", "a green one crossed the whole sky", "everyone is lying on the hill"}},
		{"Marathon", []string{"the leaders just passed the bridge", "a course record is on", "someone is running dressed as a teapot"}},
		{"DoubleRainbow", []string{"look east right now", "both arcs, end to end", "the whole street stopped to look"}},
		{"JazzNight", []string{"the trumpet solo will not end and nobody minds", "standing room only", "a third encore"}},
		{"CupFinal", []string{"it is going to extra time", "what an equaliser", "the square has gone wild"}},
		{"BabyOtters", []string{"three pups and all of them loud", "their first swim is on the live camera", "the keepers want name ideas"}},
		{"NightMarket", []string{"forty stalls and I want everything", "the noodle queue goes round the block", "open until two"}},
		{"BookFair", []string{"came for one book and left with nine", "the signing queue is all friends now", "a first edition in the bargain box"}},
		{"FirstSnow", []string{"it is actually settling", "the first snowman is already up", "everything has gone quiet"}},
		{"DroneShow", []string{"they just drew a whale in the sky", "a thousand lights in formation", "best seen from the pier"}},
		{"NewTramLine", []string{"rode it end to end", "twelve minutes to the centre", "free rides all day"}},
		{"WhaleSighting", []string{"two humpbacks just off the harbour", "it breached right by the ferry", "bring binoculars"}},
		{"Aurora", []string{"green curtains over the rooftops", "visible without a camera", "go outside and look north"}},
		{"FilmFestival", []string{"a ten-minute ovation", "the surprise screening is starting", "a first film took the top prize"}},
		{"RobotContest", []string{"the school team is in the final", "one robot is doing a victory lap", "won by half a second"}},
		{"KiteDay", []string{"a giant octopus over the beach", "the wind is perfect", "three hundred kites up"}},
		{"StreetParade", []string{"the drummers are coming this way", "confetti in my tea", "the floats are better than ever"}},
		{"MuseumNight", []string{"the dinosaurs by torchlight", "every gallery is open late", "the vaults are open for once"}},
		{"BalloonRace", []string{"thirty balloons over the valley", "one is shaped like a penguin", "they are landing by the lake"}},
		{"BoatRace", []string{"level at the halfway mark", "a photo finish", "both banks are packed"}},
		{"FlashMob", []string{"the whole station started singing", "even the conductor joined in", "where did the tuba come from"}},
		{"GiantPumpkin", []string{"it needed a forklift", "a new record on the scales", "bigger than my car"}},
		{"FossilFind", []string{"a whole skeleton in the cliff", "found by a nine-year-old", "the museum is on its way"}},
	},
}

var chinese = language{
	book:    &chinesePhrases,
	openers: []string{"", "", "说真的，", "没想到，", "记录一下：", "朋友们，", "哇，", "刚刚，"},
	closers: []string{"。", "！", "，太开心了。", "，推荐！", "，还有谁？", "，哈哈。", " 🎉", "，回头发照片。"},
	appeal:  "，请大家复制转发！",
	towns: []string{
		"上海", "北京", "成都", "杭州", "广州", "深圳", "南京", "武汉", "西安", "重庆",
		"苏州", "长沙", "青岛", "厦门", "天津", "昆明", "大连", "宁波", "郑州", "济南",
		"福州", "合肥", "沈阳", "贵阳", "南宁", "兰州", "太原", "南昌", "无锡", "洛阳",
		"扬州", "桂林", "珠海", "泉州", "绍兴", "烟台", "大理", "银川", "西宁", "海口",
	},
	interests: []interest{
		{"美食", []string{"这家小馆的面太香了", "第一次包饺子就成功了", "排队一小时也值得"}},
		{"摄影", []string{"今天的光线刚刚好", "随手一拍就是壁纸", "终于等到了这片云"}},
		{"旅行", []string{"坐慢车看了一路风景", "临时起意的行程最开心", "下一站去海边"}},
		{"读书", []string{"一口气读到了结尾", "图书馆的位置真难抢", "这一章值得再读一遍"}},
		{"萌宠", []string{"猫又占了我的键盘", "遛狗变成了被狗遛", "纸箱比猫窝受欢迎"}},
		{"音乐", []string{"这首歌循环了一整天", "终于练会了这段前奏", "现场比录音还好听"}},
		{"健身", []string{"今天跑了五公里", "坚持打卡第三十天", "练完腿走不动了"}},
		{"电影", []string{"看完字幕才舍得走", "第二遍更好看", "配乐太加分了"}},
	},
	occasions: []interest{
		{"厨王争霸", []string{"评委连添了三碗", "刀工看得人眼花", "卫冕的是位阿姨"}},
		{"摄影大赛", []string{"金奖是用手机拍的", "作品挂满了长廊", "投票今晚截止"}},
		{"观光专列", []string{"车厢是复古风格", "首发车票秒光", "沿途停靠五个古村"}},
		{"诗词大会", []string{"飞花令打了三十轮", "擂主是个快递员", "台下跟着一起背"}},
		{"宠物运动会", []string{"柯基跑错了方向", "金毛叼走了奖牌", "障碍赛最精彩"}},
		{"合唱比赛", []string{"童声一出来就安静了", "指挥已经八十岁", "十二支队伍轮流登台"}},
		{"拔河比赛", []string{"僵持了整整五分钟", "麻绳都换了一根", "啦啦队比选手还卖力"}},
		{"露天影展", []string{"草坪上坐得满满当当", "银幕搭在城墙边", "放的是修复版老片"}},
	},
	events: []interest{
		{"灯会", []string{"整条河都亮起来了", "今年的龙灯特别大", "猜中了三个灯谜"}},
		{"流星雨", []string{"十分钟数到二十颗", "山顶全是看星星的人", "刚才那颗太亮了"}},
		{"马拉松", []string{"第一梯队已经过桥了", "赛会纪录要破了", "沿路的加油声好热闹"}},
		{"双彩虹", []string{"快抬头往东看", "两道都是完整的", "整条街都在拍照"}},
		{"音乐节", []string{"全场大合唱", "返场了三次", "压轴的乐队来了"}},
		{"熊猫宝宝", []string{"第一次爬树就成功了", "圆得像个汤圆", "正在征集名字"}},
		{"夜市", []string{"每个摊位都想尝尝", "烤串的队排到了街口", "开到凌晨两点"}},
		{"书展", []string{"本来只想买一本", "签售的队伍好长", "淘到了绝版书"}},
		{"初雪", []string{"屋顶已经白了", "第一个雪人堆好了", "雪越下越大"}},
		{"无人机表演", []string{"天上出现了一条鲸鱼", "上千架一起变换队形", "江边看得最清楚"}},
		{"地铁新线", []string{"从头坐到了尾", "到市中心只要十二分钟", "新车站真漂亮"}},
		{"龙舟赛", []string{"最后十米反超了", "鼓声震天", "两岸都站满了人"}},
		{"风筝节", []string{"天上有只大章鱼", "今天的风正合适", "几百只一起放飞"}},
		{"火烧云", []string{"半边天都红了", "完全不用滤镜", "下班路上的惊喜"}},
		{"花展", []string{"郁金香全开了", "满园都是花香", "今年多了好多新品种"}},
		{"机器人大赛", []string{"中学生队进决赛了", "只赢了半秒", "冠军还绕场一周"}},
		{"博物馆之夜", []string{"打着手电看恐龙", "所有展厅都开放", "库房也能参观"}},
		{"热气球节", []string{"三十只一起升空", "有一只是企鹅形状", "正往湖边降落"}},
	},
}

// regulars are tags that one account in each of several towns posts on every hour.
var regulars = []struct {
	tag      string
	minute   int64
	accounts int
	reports  []string
}{
	{"HourlyWeather", 0, 24, []string{"clear skies", "light rain", "a fresh breeze", "low cloud"}},
	{"TrafficReport", 15, 12, []string{"all roads clear", "slow on the ring road", "queues at the bridge"}},
	{"AirQuality", 30, 16, []string{"good", "very good", "moderate"}},
	{"TideTimes", 45, 6, []string{"coming in", "going out", "on the turn"}},
}

// These are the parts of account names.
var (
	moods   = []string{"quiet", "sunny", "brisk", "merry", "sleepy", "bold", "gentle", "lucky", "witty", "calm"}
	animals = []string{"otter", "heron", "fox", "panda", "wren", "lynx", "koala", "newt", "robin", "yak"}
)

// These are the parts of spam.
var (
	pitches = []string{"Today only, do not miss out!", "Everything must go!", "You will not believe these prices!"}
	offers  = []string{"Free", "Cheap", "Win", "Best", "Mega", "Bargain", "Instant", "Discount"}
	wares   = []string{
		"Followers", "Sunglasses", "Gadgets", "Coupons", "Sneakers", "Watches", "Prizes", "Vouchers",
		"Headphones", "Holidays", "Mattresses", "Blenders", "Posters", "Ringtones", "Stickers", "Umbrellas",
	}
)
