#!lua flags=allow-oom
-- Remove dead letters.
-- KEYS: letters, order, totals. ARGV: origins. Returns how many there were.
local letters, order, totals = KEYS[1], KEYS[2], KEYS[3]

local removed = 0
for _, origin in ipairs(ARGV) do
  local bytes = redis.call('HSTRLEN', letters, origin)
  if bytes > 0 then
    redis.call('HINCRBY', totals, 'bytes', -bytes)
    redis.call('HDEL', letters, origin)
    removed = removed + redis.call('ZREM', order, origin)
  end
end
return removed
