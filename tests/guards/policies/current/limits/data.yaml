budget: 4
networks: [10.0.0.0/8]
tags: [Owner, Team]
