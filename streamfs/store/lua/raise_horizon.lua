#!lua flags=allow-oom
-- Raise the bucket below which commits refuse documents, and name some of the ids that lie below it.
-- KEYS: state, ages. ARGV: horizon, how many ids. Returns {horizon, ids}.
local state, ages = KEYS[1], KEYS[2]
local horizon = ARGV[1]

local stored = redis.call('HMGET', state, 'head', 'horizon')
if not stored[1] then return redis.error_reply('DROPPED collection') end
if stored[2] and tonumber(stored[2]) >= tonumber(horizon) then
  horizon = stored[2]
else
  redis.call('HSET', state, 'horizon', horizon)
end
return {horizon, redis.call('ZRANGE', ages, '-inf', '(' .. horizon, 'BYSCORE', 'LIMIT', 0, ARGV[2])}
