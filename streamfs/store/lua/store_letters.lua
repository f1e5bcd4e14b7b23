#!lua
-- Store dead letters, then drop the oldest until the rest are within the limits.
-- KEYS: meta, letters, order, totals. ARGV: most letters, most bytes, then origin, letter, origin, letter...
-- Returns how many were dropped.
local meta, letters, order, totals = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local most_letters, most_bytes = tonumber(ARGV[1]), tonumber(ARGV[2])
if redis.call('EXISTS', meta) == 0 then return redis.error_reply('DROPPED collection') end

local bytes = tonumber(redis.call('HGET', totals, 'bytes') or 0)
for i = 3, #ARGV, 2 do
  local origin, letter = ARGV[i], ARGV[i + 1]
  bytes = bytes + #letter - redis.call('HSTRLEN', letters, origin)
  if redis.call('HSET', letters, origin, letter) == 1 then
    redis.call('ZADD', order, redis.call('HINCRBY', totals, 'stored', 1), origin)
  end
end

local dropped = 0
while bytes > most_bytes or redis.call('ZCARD', order) > most_letters do
  local origin = redis.call('ZPOPMIN', order)[1]
  if not origin then break end
  bytes = bytes - redis.call('HSTRLEN', letters, origin)
  redis.call('HDEL', letters, origin)
  dropped = dropped + 1
end
redis.call('HSET', totals, 'bytes', bytes)
redis.call('HINCRBY', totals, 'dropped', dropped)
return dropped
