#!lua flags=allow-oom
-- Read a fence, and write something, so that a WAIT on this connection covers all earlier writes.
-- KEYS: a hash to write to, fences. ARGV: the fence's name. Returns its turn.
local hash, fences = KEYS[1], KEYS[2]
if redis.call('EXISTS', hash) == 1 then redis.call('HINCRBY', hash, 'confirmations', 1) end
return tonumber(redis.call('ZSCORE', fences, ARGV[1]) or 0)
