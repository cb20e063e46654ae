import storm


class Square(storm.BasicBolt):
    def process(self, tup):
        n, key = tup.values
        storm.emit([n, n * n, key.upper()])


Square().run()
