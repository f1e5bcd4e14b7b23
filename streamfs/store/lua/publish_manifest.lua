#!lua flags=allow-oom
-- Replace the manifest, if nothing that the compaction read or wrote has changed.
-- KEYS: state, log, chunks.
-- ARGV: old manifest id, new id, new manifest, number, nonce and repairs of the position folded to,
--       weight folded, weight of the blocks, first entry to keep, then the names of the new chunks.
-- Returns 1 if it was published.
local state, log, chunks = KEYS[1], KEYS[2], KEYS[3]
local old_id, id, manifest, number, nonce = ARGV[1], ARGV[2], ARGV[3], ARGV[4], ARGV[5]
local repairs, folded, block_weight, keep_from = ARGV[6], ARGV[7], ARGV[8], ARGV[9]

local stored = redis.call('HMGET', state, 'manifest_id', 'head', 'nonce', 'log_weight')
if stored[1] ~= old_id then return 0 end
if stored[2] ~= number or stored[3] ~= nonce then
  local following = string.format('%.0f-0', number + 1)
  local entry = redis.call('XRANGE', log, following, following)[1]
  if not entry or entry[2][2] ~= nonce then return 0 end
end
for i = 10, #ARGV do
  if redis.call('HEXISTS', chunks, ARGV[i]) == 0 then return 0 end
end

redis.call('HSET', state, 'manifest_id', id, 'manifest', manifest, 'block_weight', block_weight,
  'repairs', repairs, 'log_weight', string.format('%.0f', math.max(stored[4] - folded, 0)))
redis.call('XTRIM', log, 'MINID', keep_from .. '-0')
return 1
