Grailbird.data.tweets_2024_05 = 
 [
 {
  "created_at": "2024-05-01 10:00:00 +0000",
  "id": 1785610110366646273,
  "id_str": "1785610110366646273",
  "text": "Lunch by the river #picnic",
  "source": "<a href=\"https://example.com/#decoy\" rel=\"nofollow\">Made Up App</a>",
  "entities": {
   "hashtags": [
    {
     "text": "picnic",
     "indices": [
      19,
      26
     ]
    }
   ],
   "user_mentions": [],
   "urls": []
  },
  "user": {
   "id": 11,
   "id_str": "11",
   "name": "Ada Made",
   "screen_name": "ada_made"
  }
 },
 {
  "created_at": "2024-05-01 10:01:00 +0000",
  "id": 1785610362024886273,
  "id_str": "1785610362024886273",
  "text": "Rain &amp; wind\n#picnic anyway",
  "source": "<a href=\"https://example.com/#decoy\" rel=\"nofollow\">Made Up App</a>",
  "entities": {
   "hashtags": [
    {
     "text": "picnic",
     "indices": [
      16,
      23
     ]
    }
   ],
   "user_mentions": [],
   "urls": []
  },
  "user": {
   "id": 11,
   "id_str": "11",
   "name": "Ada Made",
   "screen_name": "ada_made"
  }
 },
 {
  "created_at": "2024-05-01 10:02:00 +0000",
  "id": 1785610613683126273,
  "id_str": "1785610613683126273",
  "text": "RT @dee_made: Back at my desk",
  "source": "<a href=\"https://example.com/#decoy\" rel=\"nofollow\">Made Up App</a>",
  "entities": {
   "hashtags": [],
   "user_mentions": [],
   "urls": []
  },
  "user": {
   "id": 11,
   "id_str": "11",
   "name": "Ada Made",
   "screen_name": "ada_made"
  },
  "retweeted_status": {
   "created_at": "2024-04-25 04:00:00 +0000",
   "id": 7,
   "id_str": "7",
   "text": "Back at my desk",
   "user": {
    "id": 99,
    "id_str": "99",
    "screen_name": "dee_made"
   }
  }
 }
]
