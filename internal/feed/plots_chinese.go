package feed

// chinesePlots are the kinds of story in Chinese.
var chinesePlots = []plot{
	{
		tag:    "动物出逃",
		things: []string{"羊驼", "孔雀", "鸵鸟", "梅花鹿", "小毛驴", "矮脚马"},
		headlines: []string{
			"{town}一只{thing}出逃闯进超市",
			"出逃{thing}闯进{town}超市",
		},
		accounts: []string{
			"[我在|刚在]{town}超市[撞见|碰到]一只出逃的{thing}。",
			"{name}农场的{thing}[跑到|溜进]{town}超市里了。",
			"[我妈|同事|邻居]说{town}有只{thing}在逛超市。",
			"{town}超市里的{thing}是[谁家的|从哪来的]？",
			"{town}那只出逃的{thing}[抓到|回家]了吗？",
		},
		details: []string{
			"它[直奔|赖在]蔬菜区啃白菜", "保安拿着胡萝卜[一路哄|在后面追]", "听说是{name}农场忘了关门",
			"收银员[笑得直不起腰|都看呆了]", "主人[已经赶来|答应]结账", "货架[居然|竟然]一个都没碰倒",
		},
	},
	{
		tag:    "古物出土",
		things: []string{"铜镜", "陶罐", "石碑", "编钟", "瓷碗", "玉佩"},
		headlines: []string{
			"{town}村民挖井挖出千年{thing}",
			"{town}挖井发现千年{thing}",
		},
		accounts: []string{
			"[老家|外婆家]{town}有人挖井挖出了千年{thing}。",
			"{town}{name}村挖出的{thing}[我亲眼见到了|就在我家隔壁]。",
			"考古队[到|进]{town}看那件千年{thing}了。",
			"{town}挖出的{thing}[真有一千年|是哪个朝代的]？",
			"{town}的千年{thing}[以后|什么时候]能展出吗？",
		},
		details: []string{
			"上面的花纹[还很清晰|保存完好]", "大爷[第一时间|当场]就上交了", "{name}村已经拉起了围挡",
			"专家说底下[可能|也许]还有", "差点被当成[废品|砖头]扔掉", "文物所[送来了锦旗|发了证书]",
		},
	},
	{
		tag:    "水果满地",
		things: []string{"橘子", "柚子", "苹果", "核桃", "土豆", "菠萝"},
		headlines: []string{
			"{town}货车撒落{thing}路人帮忙捡回",
			"{town}路人帮货车司机捡回满地{thing}",
		},
		accounts: []string{
			"{town}有辆货车撒了满地{thing}。",
			"[上班|买菜|放学]经过{town}也帮忙捡了[两筐|半天]{thing}。",
			"{town}{name}路口全是帮货车捡{thing}的路人。",
			"{town}货车撒的{thing}[捡完|收拾好]了吗？",
			"{town}怎么满地都是{thing}？",
		},
		details: []string{
			"最后清点[一个都没少|一斤不差]", "司机[不停地鞠躬|连声道谢]", "{name}路口[已经恢复通行|只堵了一小会]",
			"外卖小哥[也停下来搭手|借出了箱子]", "原因是绳子[松了|没绑紧]", "幸好没有人受伤",
		},
	},
	{
		tag:    "校队夺冠",
		things: []string{"排球", "足球", "篮球", "跳绳", "围棋", "乒乓球"},
		headlines: []string{
			"{town}小学{thing}队爆冷夺冠",
			"{town}小学爆冷拿下全省{thing}冠军",
		},
		accounts: []string{
			"我们{town}的小学{thing}队[居然|真的]夺冠了。",
			"[侄女|表弟|外甥]就在{town}{name}小学夺冠的{thing}队里。",
			"{town}小学{thing}队夺冠，我[看哭了|喊哑了嗓子]。",
			"{town}小学{thing}队夺冠[有回放吗|是真的吗]？",
			"{town}的孩子{thing}怎么这么厉害？",
		},
		details: []string{
			"全校[总共|一共]才六十个学生", "教练是[教数学的|食堂的]老师", "{name}小学门口[挂起了横幅|摆满了鲜花]",
			"平时就在[晒谷场|旧仓库]训练", "对手[连续五届|多年]没输过", "校长答应[加鸡腿|修操场]",
		},
	},
	{
		tag:    "巨型点心",
		things: []string{"月饼", "粽子", "烧饼", "年糕", "麻花", "包子"},
		headlines: []string{
			"{town}老店做出巨型{thing}打破纪录",
			"{town}巨型{thing}打破世界纪录",
		},
		accounts: []string{
			"[分到|尝到]了一块{town}的巨型{thing}。",
			"{town}老店{name}斋做了个破纪录的巨型{thing}。",
			"[专门|特意]跑到{town}来看巨型{thing}。",
			"{town}的巨型{thing}[还有剩的吗|好吃吗]？",
			"{town}那个破纪录的{thing}是怎么做熟的？",
		},
		details: []string{
			"[八位|十位]师傅忙了一整夜", "称重[动用|请来]了吊车", "{name}斋说[免费分给街坊|先送敬老院]",
			"比我家[餐桌|双人床]还大", "隔着两条巷子都闻得到", "炉灶是[临时砌的|专门定做的]",
		},
	},
	{
		tag:    "珍稀候鸟",
		things: []string{"白鹤", "黑鹳", "天鹅", "朱鹮", "琵鹭", "鸳鸯"},
		headlines: []string{
			"上百只{thing}首次飞抵{town}湿地",
			"{town}湿地首次迎来上百只{thing}",
		},
		accounts: []string{
			"{town}湿地[飞来|落下]了上百只{thing}。",
			"在{town}住了[二十|三十]年头一回见到{thing}。",
			"{town}{name}湿地的{thing}[美得像画|比想象中多]。",
			"去{town}湿地看{thing}[要预约吗|怎么走]？",
			"{town}的{thing}会在湿地[待多久|过冬吗]？",
		},
		details: []string{
			"护鸟员提醒[不要投喂|保持距离]", "{name}观测站[还在清点|借得到望远镜]", "说明水质[确实|真的]变好了",
			"里面还有[几只|不少]幼鸟", "芦苇荡旁边[架满了相机|静悄悄的]", "展开翅膀的时候[特别壮观|太优雅了]",
		},
	},
	{
		tag:    "迟到的信",
		things: []string{"情书", "家书", "明信片", "贺年卡", "请柬", "汇款单"},
		headlines: []string{
			"{town}邮局送达迟到四十年的{thing}",
			"迟到四十年的{thing}在{town}送达",
		},
		accounts: []string{
			"{town}一位奶奶收到了迟到四十年的{thing}。",
			"{town}邮局把四十年前的{thing}送到{name}巷了。",
			"被{town}那份迟到的{thing}[感动|暖]到了。",
			"{town}那份{thing}[为什么|怎么会]迟到四十年？",
			"{town}邮局的{thing}是谁寄的？",
		},
		details: []string{
			"装修时才从[柜子夹缝|地板底下]找出来", "邮递员[打听|寻访]了三个月", "上面贴着八分钱的邮票",
			"寄件人[如今|现在]就是她老伴", "{name}巷的门牌[早就换了|改过两回]", "字迹[一点没褪色|依然工整]",
		},
	},
	{
		tag:    "神秘壁画",
		things: []string{"锦鲤", "凤凰", "麒麟", "荷花", "老虎", "蝴蝶"},
		headlines: []string{
			"{town}水塔一夜出现巨幅{thing}壁画",
			"神秘{thing}壁画现身{town}水塔",
		},
		accounts: []string{
			"{town}的旧水塔上多了一幅{thing}壁画。",
			"[推开窗|一出门]就看见{town}水塔的{thing}壁画。",
			"{town}{name}厂的水塔被人画上了{thing}。",
			"{town}水塔的{thing}壁画[是谁画的|会保留吗]？",
			"{town}的{thing}壁画[具体在哪|还在吗]？",
		},
		details: []string{
			"颜料[都还没干|闻着还很新]", "落款只有一个[小太阳|笑脸]", "{name}厂表示[不会涂掉|想请作者吃饭]",
			"足足有[五层|六层]楼高", "门卫说夜里毫无动静", "美院的学生[都来临摹|也说不认识]",
		},
	},
}
