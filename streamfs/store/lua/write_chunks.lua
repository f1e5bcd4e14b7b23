#!lua flags=allow-oom
-- Store pieces of blocks, unless another compaction has already replaced the manifest it builds on.
-- It runs on a full server, because folding the log frees more than it takes.
-- KEYS: state, chunks. ARGV: manifest id, then name, bytes, name, bytes... Returns 1 if they were stored.
local state, chunks = KEYS[1], KEYS[2]
if redis.call('HGET', state, 'manifest_id') ~= ARGV[1] then return 0 end
redis.call('HSET', chunks, unpack(ARGV, 2))
return 1
