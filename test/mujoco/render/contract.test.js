import t from 'tap';
import { testRendererContract } from '../../support/rendering/renderer-contract.js';

testRendererContract(t, { backend: 'cpu' });
