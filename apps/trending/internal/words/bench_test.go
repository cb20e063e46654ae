package words

import "testing"

func BenchmarkScan(b *testing.B) {
	for name, text := range map[string]string{
		"English": "Terrible news of a helicopter crashing into the #Clutha in Glasgow. Hope everyone is ok, @bob https://example.org/4529ffe",
		"Chinese": "#三十而已#其实并不是人在起势的时候，干什么都开挂，而是被逼的不得不开挂。晚回家差点正面撞上顾佳[泪]",
	} {
		b.Run(name, func(b *testing.B) {
			var s Scanner
			for b.Loop() {
				s.Scan(text)
			}
		})
	}
}
