package feed

// englishPlots are the kinds of story in English. Neighbours in the list run at
// the same time, so they share no distinctive word.
var englishPlots = []plot{
	{
		tag:    "Escape",
		things: []string{"llama", "peacock", "donkey", "wallaby", "pony", "goat", "reindeer"},
		headlines: []string{
			"[Runaway|Escaped] {thing} [stops|halts|holds up] traffic in {town}",
			"{town} traffic [stopped|halted] by [runaway|escaped] {thing} from {name} Farm",
		},
		accounts: []string{
			"There is a runaway {thing} [trotting|strolling|wandering] through the traffic in {town}.",
			"[Late for work|Stuck on the bus|Missed my appointment] because a {thing} is stopping traffic in {town}.",
			"The {name} Farm {thing} has escaped and is [loose in|touring] {town}.",
			"[Why is there|Did I really just see] a {thing} [loose|on the loose] in {town}?",
			"[Has anyone caught|Who owns] the runaway {thing} in {town}?",
		},
		details: []string{
			"it [has eaten|is eating] the [flowers|hedge] outside the bank", "[two|three|four] officers are following it with [carrots|a bucket]",
			"somebody left a gate open at {name} Farm", "it [waited|stood] politely at the red light",
			"the farmer is [coming|on the way] with a trailer", "drivers [seem|look] more amused than annoyed",
		},
	},
	{
		tag:    "Capsule",
		things: []string{"1897", "1904", "1911", "1923", "1926", "1935", "1952"},
		headlines: []string{
			"[Builders|Workers] [find|uncover] {thing} time capsule at {town} school",
			"Time capsule from {thing} [found|discovered] under {town} school",
		},
		accounts: []string{
			"They [dug up|found] a time capsule from {thing} at my old school in {town}.",
			"My [daughter|son|niece] watched builders open the {thing} time capsule in {town}.",
			"A {thing} time capsule was [hidden|buried] under {name} School in {town} all along.",
			"[What was inside|Who buried] the {town} time capsule?",
			"[Can we visit|Will they display] the {thing} capsule from {name} School in {town}?",
		},
		details: []string{
			"it holds [coins|marbles|stamps] and a class photograph", "one pupil predicted [flying bicycles|holidays on the moon]",
			"the tin was [sealed|closed] with wax", "the handwriting is [neater|far better] than mine",
			"{name} School wants to [bury|prepare] another", "an archivist [arrived|turned up] in white gloves",
		},
	},
	{
		tag:    "Spill",
		things: []string{"oranges", "marshmallows", "turnips", "coconuts", "lemons", "cabbages", "walnuts"},
		headlines: []string{
			"[Lorry|Truck] spills {thing} [across|all over] {town} roundabout",
			"{town} roundabout [closed|blocked] after lorry spills {thing}",
		},
		accounts: []string{
			"A lorry [has spilled|just spilled|dropped] [tonnes|thousands] of {thing} on the {town} roundabout.",
			"[Avoid|Stay away from] the {name} roundabout in {town} unless you [need|like] {thing}.",
			"[Drove|Walked|Cycled] past the {town} roundabout and it is [covered|buried] in {thing}.",
			"Why is the {town} roundabout full of {thing}?",
			"[Are we allowed to keep|Who is clearing] the spilled {thing} in {town}?",
		},
		details: []string{
			"nobody is hurt and the driver is [laughing|embarrassed]", "they are [still rolling|bouncing] down {name} Road",
			"the council sent a [snow plough|sweeper]", "the tailgate [came loose|swung open] on the bend",
			"the pigeons [cannot believe their luck|are delighted]", "volunteers are filling [crates|sacks|wheelbarrows]",
		},
	},
	{
		tag:    "Mural",
		things: []string{"kingfisher", "tiger", "jellyfish", "badger", "hummingbird", "seahorse", "dragonfly"},
		headlines: []string{
			"Mystery {thing} mural appears overnight in {town}",
			"{town} wakes up to [mystery|huge] {thing} mural",
		},
		accounts: []string{
			"[Someone|Somebody] painted a [huge|gorgeous] {thing} mural in {town} overnight.",
			"The wall of {name} Mill in {town} [now has|suddenly has] a {thing} mural.",
			"[Went to see|Walked over to] the mystery mural in {town} and the {thing} is [stunning|beautiful].",
			"[Who painted|Does anyone know who did] the {thing} mural in {town}?",
			"[Where exactly is|How do I find] this {town} {thing} mural?",
		},
		details: []string{
			"it is [three|four] storeys [tall|high]", "the paint [is still wet|has barely dried]",
			"the only signature is a tiny [crown|key]", "the owner of {name} Mill [says it can stay|loves it]",
			"no neighbour [heard|noticed] a ladder", "the eyes [follow|watch] you along the pavement",
		},
	},
	{
		tag:    "Upset",
		things: []string{"hockey", "netball", "rugby", "cricket", "volleyball", "handball", "basketball"},
		headlines: []string{
			"{town} amateurs [beat|stun] {thing} champions {name}",
			"{thing} champions {name} [lose to|beaten by] {town} amateurs",
		},
		accounts: []string{
			"Our {town} {thing} amateurs [have beaten|just beat] the champions.",
			"[Lost my voice|Nearly fainted] watching {town} beat {name} at {thing}.",
			"I have followed {town} {thing} for [twenty|thirty] years and we finally beat {name}.",
			"[Did|How did] {town} really beat the {thing} champions?",
			"[Where can I watch|Any highlights of] {town} against {name} in the {thing}?",
		},
		details: []string{
			"the captain [is a dentist|delivers the post]", "they train [in a barn|once a week]",
			"{name} were unbeaten for [two|three] seasons", "the coach is [in tears|speechless]",
			"even the away supporters [applauded|clapped]", "the clubhouse [will be loud|stays open] tonight",
		},
	},
	{
		tag:    "Clock",
		things: []string{"forty", "fifty", "sixty", "seventy", "eighty", "ninety"},
		headlines: []string{
			"{town} clock tower chimes again after {thing} years",
			"{town} clock [repaired|restored] after {thing} years of silence",
		},
		accounts: []string{
			"[Just heard|I can hear] the {town} clock tower chime for the first time in {thing} years.",
			"My [grandad|grandmother] [cried|smiled] when the {town} clock chimed again.",
			"After {thing} silent years the {name} clock tower in {town} is [ticking|working].",
			"[Was that|Is that] the {town} clock tower chiming?",
			"[Who repaired|Who fixed] the clock tower in {town}?",
		},
		details: []string{
			"a retired [watchmaker|engineer] did it for nothing", "the fault was [a bent cog|an old nest in the gears]",
			"it struck thirteen [by mistake|at the first attempt]", "the bells [carry|echo] for miles",
			"the {name} pendulum weighs [half a ton|more than a horse]", "every dog [nearby|around] started [barking|howling]",
		},
	},
	{
		tag:    "Record",
		things: []string{"baguette", "pretzel", "pancake", "strudel", "flapjack", "cheesecake", "doughnut"},
		headlines: []string{
			"{town} bakery [breaks|sets] world record with giant {thing}",
			"Giant {thing} [wins|earns] {town} bakery a world record",
		},
		accounts: []string{
			"{name} Bakery in {town} [has made|baked] the biggest {thing} in the world.",
			"[Just ate|Queued for|Got] a [slice|piece] of the world record {thing} in {town}.",
			"All of {town} smells of giant {thing} thanks to {name} Bakery.",
			"Is [any|some] of the giant {town} {thing} left?",
			"[How did|Where did] a {town} bakery cook a world record {thing}?",
		},
		details: []string{
			"it took [twelve|fifteen] bakers to [lift|carry] it", "the judge measured it [twice|three times]",
			"they built a special oven [in the yard|from bricks]", "the money goes to the [hospice|playground fund]",
			"{name} Bakery used [a bathtub|eighty kilos] of butter", "it tastes [surprisingly good|wonderful]",
		},
	},
	{
		tag:    "Ring",
		things: []string{"carrot", "parsnip", "leek", "radish", "beetroot", "potato"},
		headlines: []string{
			"Lost wedding ring [found|turns up] on a {thing} in {town}",
			"{town} gardener finds lost wedding ring on a {thing}",
		},
		accounts: []string{
			"A gardener in {town} pulled up a {thing} wearing her lost wedding ring.",
			"My [aunt|friend|cousin] was at the {name} allotments in {town} when the wedding ring came up on a {thing}.",
			"[Cannot get over|Still thinking about] the {town} {thing} with the wedding ring.",
			"[Is it true that|Seriously,] a {thing} found a wedding ring in {town}?",
			"How does a {thing} grow through a ring in {town}?",
		},
		details: []string{
			"it [slipped off|vanished] [nineteen|sixteen] summers ago while weeding", "her husband [never knew|had bought a spare]",
			"it still fits [perfectly|her finger]", "the engraving [is readable|has survived]",
			"everyone at the {name} allotments is digging now", "their anniversary is [on Sunday|next week]",
		},
	},
	{
		tag:    "Foam",
		things: []string{"pink", "purple", "turquoise", "yellow", "violet", "crimson"},
		headlines: []string{
			"{town} fountain overflows with {thing} foam",
			"{thing} foam from fountain [fills|covers] {town} plaza",
		},
		accounts: []string{
			"The fountain in {town} is [pouring out|overflowing with] {thing} foam.",
			"[Knee|Waist] deep in {thing} foam [beside|next to] the {town} fountain.",
			"{name} Plaza in {town} has [disappeared|gone] under {thing} fountain foam.",
			"[Who put soap in|What happened to] the {town} fountain?",
			"[Is|Why is] the {thing} foam in {town} still [spreading|growing]?",
		},
		details: []string{
			"it smells [of strawberries|like shampoo]", "[toddlers|children] are making beards out of it",
			"the statue [has a wig|is up to its chin] now", "the caretaker says it is [harmless|only bubble bath]",
			"{name} Plaza has never been so clean", "the pumps [get switched off|will be rinsed] shortly",
		},
	},
	{
		tag:    "Auction",
		things: []string{"violin", "cello", "harp", "mandolin", "clarinet", "banjo", "viola"},
		headlines: []string{
			"{town} charity shop {thing} [sells for|fetches] a fortune at auction",
			"Rare {thing} from {town} charity shop [stuns|tops] auction",
		},
		accounts: []string{
			"That [dusty|battered] {thing} from the {town} charity shop sold for a fortune.",
			"I [nearly bought|walked past] the rare {thing} in the {town} charity shop.",
			"[Gasps|Cheers] at the {town} auction as the {name} {thing} is sold.",
			"[Who donated|Who gave away] a rare {thing} in {town}?",
			"[How much|What] did the {town} {thing} make at auction?",
		},
		details: []string{
			"the price sticker said [five|eight] pounds", "a label inside shows it is a genuine {name}",
			"bidding [lasted|went on for] [half an hour|ages]", "the buyer will lend it to [students|a young player]",
			"it sat [in the window|behind the coats] since spring", "time to [search|check] my attic",
		},
	},
	{
		tag:    "Rescue",
		things: []string{"ducklings", "kittens", "hedgehogs", "goslings", "cygnets", "puppies"},
		headlines: []string{
			"Firefighters [rescue|free] {thing} from {town} drain",
			"{thing} safe after drain rescue in {town}",
		},
		accounts: []string{
			"[Watching|Just watched] firefighters lift {thing} out of a drain in {town}.",
			"The {thing} stuck in the {name} Lane drain in {town} are all safe.",
			"[Three cheers for|Thank you to] the {town} firefighters who rescued the {thing}.",
			"Are the {town} {thing} [safely |all |]out of the drain?",
			"Why are firefighters [lying|kneeling] by a drain in {town}?",
		},
		details: []string{
			"their mother [paced|fussed] beside the grate throughout", "the crew used a [ladle|colander] on a pole",
			"a vet has [checked|examined] all seven", "a [jogger|schoolboy] on {name} Lane heard the squeaking",
			"they are wrapped in [warm towels|a blanket]", "the smallest came up [last|in a helmet]",
		},
	},
	{
		tag:    "Overdue",
		things: []string{"poetry", "cookery", "geometry", "grammar", "botany", "history", "beekeeping"},
		headlines: []string{
			"Overdue {thing} book returned to {town} library a century late",
			"{town} library gets {thing} book back a century overdue",
		},
		accounts: []string{
			"Someone returned a {thing} book to {town} library a century overdue.",
			"I was at the desk of {name} Library in {town} when the overdue {thing} book came back.",
			"Feeling better about my own loans after the overdue {thing} book in {town}.",
			"[What is|Who pays] the fine on the overdue {town} {thing} book?",
			"Can I borrow the century old {thing} book from {town} library?",
		},
		details: []string{
			"the librarian has [waived|forgiven] the fine", "it came with [an apology|chocolates] from a great grandson",
			"a pressed [fern|daisy] marks page ninety", "it was posted from [overseas|another continent]",
			"{name} Library will keep it [in a glass case|on show]", "the borrower [must be|was clearly] a slow reader",
		},
	},
	{
		tag:    "Glow",
		things: []string{"Cove", "Bay", "Sands", "Lagoon", "Inlet", "Strand"},
		headlines: []string{
			"Glowing plankton turns {town} waves blue",
			"{town} waves glow blue as plankton [arrives|blooms]",
		},
		accounts: []string{
			"The waves at {town} [were|are] glowing [bright|electric] blue with plankton.",
			"[Paddled|Swam|Kayaked] in the glowing plankton at {name} {thing} in {town}.",
			"My pictures of the blue waves at {name} {thing} in {town} look fake.",
			"[Why are|What makes] the waves at {town} [so|that] blue?",
			"[Is it safe to swim in|How long will we have] the {town} plankton?",
		},
		details: []string{
			"every footprint [sparkles|shimmers] on the wet sand", "a marine biologist [blames|credits] the mild calm weather",
			"throw a pebble and it [flashes|lights up]", "parking at {name} {thing} is [hopeless|full]",
			"the fishermen have [never|rarely] seen it so strong", "it should last [until the weekend|a few more tides]",
		},
	},
	{
		tag:    "Mayor",
		things: []string{"spaniel", "beagle", "tortoise", "terrier", "rabbit", "poodle", "greyhound"},
		headlines: []string{
			"{town} elects {thing} as honorary mayor",
			"{name} the {thing} [elected|voted] honorary mayor of {town}",
		},
		accounts: []string{
			"We have elected a {thing} as honorary mayor of {town}.",
			"[Proud to say|Happy to admit] I voted for {name} the {thing} as mayor of {town}.",
			"[Shook hands with|Bowed to|Met] {name}, the {thing} who is now mayor of {town}.",
			"[Is|Since when is] the mayor of {town} [really |]a {thing}?",
			"What does a {thing} do as honorary mayor of {town}?",
		},
		details: []string{
			"the margin was [eleven|fourteen] ballots", "{name} slept through the [ceremony|speeches]",
			"the chain of office had to be [shortened|made smaller]", "the manifesto was mostly [snacks|naps]",
			"a hen came second and [wants|demands] a recount", "turnout was the highest [ever|in memory]",
		},
	},
	{
		tag:    "Bottle",
		things: []string{"Norway", "Brazil", "Iceland", "Canada", "Portugal", "Senegal", "Chile"},
		headlines: []string{
			"Message in a bottle from {thing} washes up in {town}",
			"{town} [walker|family] finds message in a bottle from {thing}",
		},
		accounts: []string{
			"A message in a bottle [floated|drifted] from {thing} all the way to {town}.",
			"My neighbour picked up a bottle at {name} Point in {town} with a message from {thing}.",
			"{town} is writing back to {thing} about the message in a bottle.",
			"[Can anyone translate|Who sent] the {town} bottle message from {thing}?",
			"How long does a bottle take from {thing} to {town}?",
		},
		details: []string{
			"the sender was [six|seven] and is now a [teacher|pilot]", "it asks for a pen pal and [a joke|a postcard]",
			"the cork was [crusted|covered] with barnacles", "it was wedged in the rocks at {name} Point",
			"they have already [spoken|talked] by phone", "there is a crayon drawing of a [ship|mermaid]",
		},
	},
	{
		tag:    "Knitters",
		things: []string{"lampposts", "postboxes", "benches", "bollards", "railings", "signposts"},
		headlines: []string{
			"Secret knitters [cover|dress] {town} {thing} in wool",
			"{town} {thing} wrapped in wool by secret knitters",
		},
		accounts: []string{
			"All the {thing} in {town} are wearing wool [jumpers|scarves].",
			"The secret knitters of {town} have [done|reached] the {thing} on {name} Avenue.",
			"I suspect my [mum|nan|landlord] is one of the knitters behind the {town} {thing}.",
			"[Who are|How do I join] the secret knitters of {town}?",
			"Why are the {town} {thing} [dressed|wrapped] in wool?",
		},
		details: []string{
			"each has its own [pattern|pompom]", "the yarn [stall|supplier] refuses to name anyone",
			"the stripes run the length of {name} Avenue", "it all becomes quilts for the shelter [afterwards|later]",
			"the stitching is [flawless|so tidy]", "one has [mittens|sleeves] for no reason",
		},
	},
	{
		tag:    "Cave",
		things: []string{"quartz", "amethyst", "gypsum", "calcite", "fluorite", "selenite"},
		headlines: []string{
			"Hikers discover {thing} crystal cave near {town}",
			"Cave of {thing} crystals [discovered|mapped] near {town}",
		},
		accounts: []string{
			"There is a whole cave of {thing} crystals under {name} Ridge near {town}.",
			"[Spoke to|Gave a lift to] the hikers who discovered the {town} crystal cave.",
			"Grew up in {town} and never guessed we had a {thing} cave.",
			"[Will|When will] the {town} crystal cave be open to visitors?",
			"[How deep|How old] is the {thing} cave near {town}?",
		},
		details: []string{
			"they felt a cold draught behind [a boulder|some brambles]", "geologists [are abseiling in|have gone down] with lamps",
			"the main chamber is as big as a [cathedral|tennis court]", "rangers have fenced off {name} Ridge",
			"some are longer than [my arm|a broom]", "the entrance is [barely|only] shoulder wide",
		},
	},
	{
		tag:    "Bees",
		things: []string{"scooter", "taxi", "tractor", "motorbike", "caravan", "minibus"},
		headlines: []string{
			"Swarm of bees settles on {thing} in {town}",
			"Beekeeper called as bees swarm {town} {thing}",
		},
		accounts: []string{
			"A swarm of bees has [taken over|moved onto] a parked {thing} in {town}.",
			"[Keeping well back from|Filming] the bees on the {thing} outside {name} Pharmacy in {town}.",
			"The {town} beekeeper is scooping a swarm off a {thing} with bare hands.",
			"Whose {thing} is under the swarm of bees in {town}?",
			"Does anyone in {town} know a beekeeper for the swarm on this {thing}?",
		},
		details: []string{
			"the queen is [tucked|hiding] behind the mirror", "not a single sting [so far|yet]",
			"you can feel the [humming|buzzing] from {name} Pharmacy", "a new hive is [waiting|ready] in an orchard",
			"the warden decided against a ticket", "the owner has been promised [honey|the first jar]",
		},
	},
	{
		tag:    "Cinema",
		things: []string{"western", "musical", "comedy", "thriller", "cartoon", "romance"},
		headlines: []string{
			"Residents buy and reopen {town} cinema",
			"{town} cinema reopens after residents buy it",
		},
		accounts: []string{
			"The {name} cinema in {town} has reopened and the residents own it.",
			"[Front row|Balcony seat] for a {thing} at the reopened {town} cinema.",
			"Had my first date at the {name} in {town} and now the cinema is reopening.",
			"[Any tickets left for|Who is coming to] the {thing} at the reopened {town} cinema?",
			"How did {town} residents afford to buy a cinema?",
		},
		details: []string{
			"[nine|six] hundred households bought a share", "the velvet [seats|armchairs] are the originals",
			"the old projectionist [cut the ribbon|is back]", "popcorn is on the house [all week|for members]",
			"the neon {name} sign [works|is lit] again", "it was nearly turned into [flats|offices]",
		},
	},
	{
		tag:    "Typo",
		things: []string{"backwards", "sideways", "misspelled", "mirrored", "scrambled", "reversed"},
		headlines: []string{
			"{town} votes to keep its {thing} welcome sign",
			"{thing} welcome sign draws tourists to {town}",
		},
		accounts: []string{
			"The new welcome sign in {town} came out {thing} and we are keeping it.",
			"[Took a selfie with|Made a detour for] the {thing} welcome sign in {town}.",
			"{name} Printers [delivered|sent] {town} a {thing} welcome sign.",
			"[Did nobody proofread|Who approved] the {town} welcome sign?",
			"[Is|Why is] the {town} sign [really |still ]{thing}?",
		},
		details: []string{
			"[mugs|badges|tea towels] are on sale already", "{name} Printers offered a [refund|replacement]",
			"five committees [checked|passed] the design", "a petition to save it filled [forty|thirty] pages",
			"the installers assumed it was [art|deliberate]", "the next village [is jealous|wants one too]",
		},
	},
}
