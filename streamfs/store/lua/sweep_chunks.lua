#!lua flags=allow-oom
-- Delete chunks that a manifest does not use, if it is still the current one.
-- KEYS: state, chunks. ARGV: manifest id, then chunk names. Returns how many were deleted.
local state, chunks = KEYS[1], KEYS[2]
if redis.call('HGET', state, 'manifest_id') ~= ARGV[1] then return 0 end
return redis.call('HDEL', chunks, unpack(ARGV, 2))
