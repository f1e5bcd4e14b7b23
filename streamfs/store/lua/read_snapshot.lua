#!lua flags=allow-oom
-- One page of a hash, with each entry as it was when the snapshot began ('' if there was none).
-- KEYS: snapshot, and the hash to scan: the ledger, or the snapshot itself for ids removed since.
-- ARGV: token, milliseconds to live (0 ends the snapshot), cursor, count.
-- Returns {cursor, {id, entry, ...}}, or nil if the snapshot has lapsed.
local snapshot, hash = KEYS[1], KEYS[2]
if redis.call('HGET', snapshot, '') ~= ARGV[1] then return nil end
if ARGV[2] == '0' then return redis.call('UNLINK', snapshot) end
redis.call('PEXPIRE', snapshot, ARGV[2])

local page = redis.call('HSCAN', hash, ARGV[3], 'COUNT', ARGV[4])
if redis.call('HLEN', snapshot) > 1 then
  local flat = page[2]
  for i = 1, #flat, 2 do flat[i + 1] = redis.call('HGET', snapshot, flat[i]) or flat[i + 1] end
end
return page
