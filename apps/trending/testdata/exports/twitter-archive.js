window.YTD.tweets.part0 = [
  {
    "tweet" : {
      "edit_info" : {
        "initial" : {
          "editTweetIds" : [
            "1785610110366646273"
          ],
          "editableUntil" : "2024-05-01T11:00:00.000Z",
          "editsRemaining" : "5",
          "isEditEligible" : false
        }
      },
      "retweeted" : false,
      "source" : "<a href=\"https://example.com/#decoy\" rel=\"nofollow\">Made Up App</a>",
      "entities" : {
        "hashtags" : [
          {
            "text" : "picnic",
            "indices" : [
              "19",
              "26"
            ]
          }
        ],
        "symbols" : [],
        "user_mentions" : [],
        "urls" : []
      },
      "display_text_range" : [
        "0",
        "26"
      ],
      "favorite_count" : "0",
      "id_str" : "1785610110366646273",
      "truncated" : false,
      "retweet_count" : "0",
      "id" : "1785610110366646273",
      "created_at" : "Wed May 01 10:00:00 +0000 2024",
      "favorited" : false,
      "full_text" : "Lunch by the river #picnic",
      "lang" : "en"
    }
  },
  {
    "tweet" : {
      "edit_info" : {
        "initial" : {
          "editTweetIds" : [
            "1785610362024886273"
          ],
          "editableUntil" : "2024-05-01T11:01:00.000Z",
          "editsRemaining" : "5",
          "isEditEligible" : false
        }
      },
      "retweeted" : false,
      "source" : "<a href=\"https://example.com/#decoy\" rel=\"nofollow\">Made Up App</a>",
      "entities" : {
        "hashtags" : [
          {
            "text" : "picnic",
            "indices" : [
              "16",
              "23"
            ]
          }
        ],
        "symbols" : [],
        "user_mentions" : [],
        "urls" : []
      },
      "display_text_range" : [
        "0",
        "30"
      ],
      "favorite_count" : "0",
      "id_str" : "1785610362024886273",
      "truncated" : false,
      "retweet_count" : "0",
      "id" : "1785610362024886273",
      "created_at" : "Wed May 01 10:01:00 +0000 2024",
      "favorited" : false,
      "full_text" : "Rain &amp; wind\n#picnic anyway",
      "lang" : "en",
      "in_reply_to_user_id" : "99",
      "in_reply_to_screen_name" : "dee_made"
    }
  },
  {
    "tweet" : {
      "edit_info" : {
        "initial" : {
          "editTweetIds" : [
            "1785610613683126273"
          ],
          "editableUntil" : "2024-05-01T11:02:00.000Z",
          "editsRemaining" : "5",
          "isEditEligible" : false
        }
      },
      "retweeted" : false,
      "source" : "<a href=\"https://example.com/#decoy\" rel=\"nofollow\">Made Up App</a>",
      "entities" : {
        "hashtags" : [],
        "symbols" : [],
        "user_mentions" : [],
        "urls" : []
      },
      "display_text_range" : [
        "0",
        "29"
      ],
      "favorite_count" : "0",
      "id_str" : "1785610613683126273",
      "truncated" : false,
      "retweet_count" : "0",
      "id" : "1785610613683126273",
      "created_at" : "Wed May 01 10:02:00 +0000 2024",
      "favorited" : false,
      "full_text" : "RT @dee_made: Back at my desk",
      "lang" : "en"
    }
  }
]
